"""`similar`, `search`, `map` and `features`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from imgsom import features
from imgsom.errors import ImgsomError, UsageError
from imgsom.features.blocks import WORKING_SIDE
from imgsom.indexing.lookup import as_file, look_up
from imgsom.labels import colors, names, recognizing
from imgsom.library.base import AnyPath, Base, check_count
from imgsom.mapping import cells
from imgsom.palettes.wishes import color_scorer, parse_wishes
from imgsom.records import Cell, Features, Match
from imgsom.render.gallery import Gallery, Similar
from imgsom.search import listing, ranking
from imgsom.search.similar import find_similar
from imgsom.store import files

if TYPE_CHECKING:
    from imgsom.images.decode import Source

RANKED_RESULTS = 20

Zoom = Sequence[tuple[int, int]]


class Finding(Base):
    def similar(
        self,
        image: "Source | Sequence[Source]",
        k: int = 10,
        *,
        by: str | None = None,
        same_neuron: bool = False,
        within: AnyPath | None = None,
        unlike: "Source | Sequence[Source]" = (),
    ) -> Similar:
        """The `k` nearest pictures to a path, a file's bytes, a PIL image or an array.

        A list of those asks for pictures like all of them together. `by` is look, layout, color,
        subject, blend or generation5; the default is blend with a model and look without.
        """
        check_count("k", k)
        store = self._store
        like, avoid = ([look_up(store, one) for one in _listed(given)] for given in (image, unlike))
        if not like:
            raise UsageError("Give at least one picture to look for.")
        with self._reading() as trained:
            answer = recognizing.recognize(store, trained, like[0])
            neuron = trained.index(answer.neuron) if same_neuron else None
            matches = find_similar(
                store,
                trained,
                self._namer(trained),
                like,
                avoid,
                k,
                by,
                neuron,
                self._folder(within),
            )
        return Similar(matches, like[0].path, answer.neuron, answer.name)

    def search(
        self,
        *,
        color: str | Sequence[str] = (),
        not_color: str | Sequence[str] = (),
        label: str | None = None,
        neuron: tuple[int, int] | None = None,
        within: AnyPath | None = None,
        outliers: bool = False,
        k: int | None = None,
        offset: int = 0,
        zoom: Zoom = (),
    ) -> Gallery:
        """The pictures that pass every filter.

        Colors (such as "teal:60%") and `outliers` rank them, and `k` is then 20 by default.
        A label or a neuron lists the most typical first. `zoom` is as in `map`.
        """
        check_count("k", k)
        check_count("The offset", offset, least=0)
        store, by_color = self._store, bool(color or not_color)
        if by_color and outliers:
            raise UsageError("Rank by color or as outliers, not both.")
        k = k or (RANKED_RESULTS if by_color or outliers else None)
        with self._reading() as trained:
            folder = self._folder(within)
            page = listing.Listing(store, trained, self._namer(trained), folder, k, offset)
            if not (by_color or outliers) and label is None and neuron is None:
                return Gallery(page.by_path())
            members = None if neuron is None else cells.view(store, trained, zoom).members(neuron)
            scores = listing.typicality(store, members)
            chosen = ranking.eligible(store, folder) & (scores > 0)
            if label is not None:
                chosen &= recognizing.having(store, trained, names.known_id(store, label))
            if by_color:
                taught = colors.taught_names(store)
                wishes = (parse_wishes(_listed(texts), taught) for texts in (color, not_color))
                scores = listing.color_scores(store, color_scorer(*wishes))
            elif outliers and label is not None:
                scores = recognizing.unlikeness(store, trained, chosen)
            elif outliers:
                scores = listing.strangeness(store, trained)
            return Gallery(page.by_score(scores, chosen))

    def map(self, *, typical: int = 4, zoom: Zoom = ()) -> list[Cell]:
        """Every neuron, row by row, with its most typical pictures.

        `zoom=[(2, 5)]` gives a 7×7 map of neuron 2,5 alone, and further neurons go deeper.
        """
        check_count("The number of typical pictures", typical, least=0)
        with self._reading() as trained:
            view = cells.view(self._store, trained, zoom)
            labels = [None] * len(view.weights) if zoom else recognizing.neuron_names(self._store)
            return cells.cells(self._store, view, labels, typical, partial(self._matches, trained))

    def picture(self, id: int) -> Match:
        """The indexed file that has this `Match.id`."""
        with self._reading() as trained:
            if rows := files.pictures(self._store, files.with_id(id)):
                return ranking.as_matches(rows, trained, self._namer(trained))[0]
        raise ImgsomError(f"No picture in the index has the id {id}.")

    def features(self, image: "Source") -> Features:
        """A picture's 296 Generation5 numbers. This needs no index."""
        from imgsom.images.decode import decode  # loads Pillow

        pixels = decode(image, WORKING_SIDE).square(WORKING_SIDE)
        numbers = features.generation5(pixels).astype(float).round(6).tolist()
        return Features(as_file(image), numbers, features.line_segments(pixels))


def _listed(given: object) -> list:
    return list(given) if isinstance(given, list | tuple) else [given]
