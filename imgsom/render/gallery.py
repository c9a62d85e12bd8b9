"""Lists of pictures that show as thumbnails in a notebook."""

import base64
import html
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, overload

from imgsom.identity import absolute
from imgsom.records import CopyReport, Match, Neuron, Progress, quiet
from imgsom.text import printable

if TYPE_CHECKING:
    from PIL import Image

SHOWN_IN_NOTEBOOK = 60


@dataclass(frozen=True)
class Gallery(Sequence[Match]):
    """What `search` returns: a sequence of matches."""

    matches: list[Match]

    @overload
    def __getitem__(self, index: int) -> Match: ...
    @overload
    def __getitem__(self, index: slice) -> "Gallery": ...
    def __getitem__(self, index: int | slice) -> "Match | Gallery":
        return Gallery(self.matches[index]) if isinstance(index, slice) else self.matches[index]

    def __iter__(self) -> Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    def sheet(self, plain: bool = False) -> "Image.Image":
        """A contact sheet, or with `plain` a mood board, which has no captions."""
        from imgsom.render.sheet import draw_matches  # loads Pillow

        return draw_matches([([], self.matches)], plain)

    def copy_to(
        self, folder: str | os.PathLike[str], progress: Progress | None = None
    ) -> CopyReport:
        """Copy the files into a folder, which is made if need be. Nothing is overwritten."""
        from imgsom.render.folder import copy_files

        return copy_files([match.path for match in self], absolute(folder), progress or quiet)

    def _repr_html_(self) -> str:
        from imgsom.render.tiles import tiles  # loads Pillow

        shown = self.matches[:SHOWN_IN_NOTEBOOK]
        pictures = tiles([match.path for match in shown], (160, 120), crop=False)
        figures = "".join(map(_figure, shown, pictures))
        more = f"<p>and {len(self) - len(shown):,} more</p>" * (len(self) > len(shown))
        return f'<div style="display:flex;flex-wrap:wrap;gap:8px">{figures}</div>{more}'


@dataclass(frozen=True)
class Similar(Gallery):
    """What `similar` returns: the matches, best first, and where the query itself lies."""

    query: Path | None
    neuron: Neuron
    label: str | None


def data_uri(image: "Image.Image", quality: int = 82) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def shown_score(match: Match) -> str:
    return "" if match.score is None else f"{'weak ' * match.weak}{match.score:.2f}"


def _figure(match: Match, picture: "Image.Image") -> str:
    caption = html.escape(
        printable(" · ".join(filter(None, [match.path.name, match.label, shown_score(match)])))
    )
    return (
        '<figure style="margin:0;width:160px;font-size:11px;overflow-wrap:anywhere">'
        f'<img src="{data_uri(picture)}" alt=""><figcaption>{caption}</figcaption></figure>'
    )
