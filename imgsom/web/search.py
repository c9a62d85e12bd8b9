"""The route behind the search box: words, example pictures and filters, in any combination."""

import glob
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from imgsom.errors import LabelError, PictureError
from imgsom.library import Library
from imgsom.queries import words
from imgsom.records import Match, Neuron
from imgsom.text import folded
from imgsom.web.outside import Outside
from imgsom.web.pictures import Drops, Jpegs, head_start
from imgsom.web.protocol import MOST_EXAMPLES, Count, Id, PathText, Shared, reply

PAGE = 60
_LIKE_A_FILE_NAME = re.compile(r"\S*(_|\*|\d{3}|\.[a-z]\w\w)\S*", re.IGNORECASE)

router = APIRouter()
_notes: ContextVar[list[str]] = ContextVar("notes")


class Search(BaseModel):
    """What the page's address holds. For more results it asks again with a larger `k`."""

    text: str | None = None
    like: list[Id] = Field([], max_length=MOST_EXAMPLES)
    unlike: list[Id] = Field([], max_length=MOST_EXAMPLES)
    outside: list[str] = Field([], max_length=MOST_EXAMPLES)
    by: str | None = None
    color: list[str] = []
    flaw: str | None = None
    at: list[str] = []
    within: PathText | None = None
    label: str | None = None
    after: str | None = None
    before: str | None = None
    name: str | None = None
    camera: str | None = None
    k: Count = PAGE

    def filters(self) -> dict[str, Any]:
        at = [Neuron.parse(text) for text in self.at]
        plain = self.model_dump(include={"within", "label", "after", "before", "camera", "color"})
        where = {"neuron": at[-1] if at else None, "zoom": at[:-1]}
        return plain | where | {"name": self.name and _as_glob(self.name), "flaw": self.flaw or ()}


@dataclass
class Example:
    role: Literal["like", "unlike", "outside"]
    key: int | str
    name: str | None = None
    """None if it is gone, and so plays no part."""
    picture: Match | None = None


@router.get("/search")
def search(
    library: Shared, drops: Drops, jpegs: Jpegs, wanted: Annotated[Search, Query()]
) -> Response:
    examples, k = _examples(library, drops, wanted), wanted.k
    wanted.k += 1  # to tell whether there are more
    matches: list[Match] = []
    with _notes_of_the_library() as notes, suppress(LabelError):  # no picture has that name now
        if examples:
            matches = _similar(library, drops, examples, wanted)
        elif wanted.text:
            matches = _by_text(library, wanted.text, wanted)
        else:
            matches = list(library.search(k=wanted.k, **wanted.filters()))
    first = list(head_start(jpegs, matches[:k]))
    found = {"matches": matches[:k], "more": len(matches) > k}
    return reply(found | {"examples": examples, "notes": notes, "thumbnails": first})


def _by_text(library: Library, text: str, wanted: Search) -> list[Match]:
    """Pictures of that name, then files of that name, then what the words describe."""
    reads_words, typed = library.reads_words(), folded(text)
    names = sorted((name for name in library.names() if typed in folded(name)), key=len)
    ways: list[dict[str, Any]] = []
    if wanted.label is None:
        ways += [{"label": name} for name in names if not reads_words or folded(name) == typed]
    if (
        not wanted.name
        and "/" not in text
        and (not reads_words or _LIKE_A_FILE_NAME.fullmatch(text))
    ):
        ways.append({"name": _as_glob(text)})
    ways += [{"text": text}] * reads_words
    found: dict[int, Match] = {}
    for way in ways:
        if len(found) < wanted.k:
            for match in library.search(k=wanted.k, **wanted.filters() | way):
                found.setdefault(match.id, match)
    return list(found.values())


def _as_glob(text: str) -> str:
    """Plain words may stand anywhere in a file's name, in their order."""
    return text if "*" in text else "*".join(["", *glob.escape(text).split(), ""])


def _examples(library: Library, drops: Outside, wanted: Search) -> list[Example]:
    examples = [Example("outside", key) for key in wanted.outside]
    examples += [Example("like", id) for id in wanted.like]
    examples += [Example("unlike", id) for id in wanted.unlike]
    for example in examples:
        if isinstance(example.key, str):
            example.name = getattr(drops.get(example.key), "name", None)
        elif found := library.pictures([example.key]):
            example.picture, example.name = found[0], found[0].path.name
    return examples


def _similar(
    library: Library, drops: Outside, examples: list[Example], wanted: Search
) -> list[Match]:
    """Examples that are gone or unreadable are left out, and so are their identical twins."""
    usable = [example for example in examples if example.name is not None]
    sources: dict[bool, list[Path | bytes]] = {True: [], False: []}
    for one in usable:
        dropped = drops.get(str(one.key))
        source = one.picture.path if one.picture else dropped.content if dropped else b""
        sources[one.role != "unlike"].append(source)
    if not sources[True]:
        return []
    every = sources[True] + sources[False]
    twins = {twin.id for source in every for twin in library.identical(source)}
    options = {"by": wanted.by, "text": wanted.text, **wanted.filters()}
    try:
        found = library.similar(
            sources[True], wanted.k + len(every), unlike=sources[False], **options
        )
    except PictureError:
        unreadable = [one for one in usable if one.picture and not _is_usable(library, one.picture)]
        if not unreadable:
            raise
        for example in unreadable:
            example.name = None
        return _similar(library, drops, examples, wanted)
    return [match for match in found if match.id not in twins]


def _is_usable(library: Library, picture: Match) -> bool:
    with suppress(PictureError):
        return library.similar(picture.path, 1) is not None
    return False


class _NoteTaker(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name == words.__name__:
            return  # the page tells of estimates in its own way
        if (note := record.getMessage()) not in (notes := _notes.get([])):
            notes.append(note)


_NOTE_TAKER = _NoteTaker()


@contextmanager
def _notes_of_the_library() -> Iterator[list[str]]:
    """What a command would say beside its results, such as how many pictures have no date."""
    logging.getLogger("imgsom.queries").addHandler(_NOTE_TAKER)
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)
