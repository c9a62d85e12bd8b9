"""`palette`."""

from typing import TYPE_CHECKING

import numpy as np

from imgsom.errors import UsageError
from imgsom.labels import names, recognizing
from imgsom.library.base import AnyPath, Base
from imgsom.records import Palette
from imgsom.search import ranking
from imgsom.store import vectors

if TYPE_CHECKING:
    from imgsom.images.decode import Source
    from imgsom.palettes.quantize import PaperSettings


class Palettes(Base):
    def palette(
        self,
        image: "Source | None" = None,
        *,
        size: tuple[int, int] | None = None,
        rule: str = "mfd",
        label: str | None = None,
        within: AnyPath | None = None,
        seed: int = 0,
        paper: "PaperSettings | None" = None,
    ) -> Palette:
        """A picture's colors (4×4 by default, and with no index), or the collection's (25×25).

        With `paper`, the plain rule runs at those settings, and nothing refines its result.
        """
        from imgsom.images.decode import decode
        from imgsom.palettes import quantize  # loads numba

        if image is not None:
            if label is not None or within is not None:
                raise UsageError(
                    "--label and --in choose from the collection. Leave out the image."
                )
            return quantize.picture_palette(decode(image), size or (4, 4), rule, seed, paper)
        store = self._store
        with self._reading() as trained:
            chosen = ranking.eligible(store, self._folder(within))
            if label is not None:
                chosen = chosen & recognizing.having(store, trained, names.known_id(store, label))
            entries = vectors.rows(store, np.flatnonzero(chosen), vectors.PALETTES)
        return quantize.collection_palette(entries, size or (25, 25), rule, seed, paper)
