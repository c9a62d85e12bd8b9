"""Routes for the map, for lists of pictures and for similar ones."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response

from imgsom.library import Library
from imgsom.text import parse_neuron
from imgsom.web.guard import LARGEST_UPLOAD
from imgsom.web.parameters import Count, Ids, Shared, Upload, Zoom
from imgsom.web.replies import reply

TYPICAL = 3
PAGE = 60

router = APIRouter()


@router.get("/info")
def info(library: Shared) -> Response:
    found = library.info()
    shown = {"pictures": found.pictures, "folders": found.folders, "model": found.model}
    return reply(shown | {"largest_upload": LARGEST_UPLOAD})


@router.get("/map")
def cells(library: Shared, zoom: Zoom) -> Response:
    return reply(library.map(typical=TYPICAL, zoom=zoom))


@router.get("/search")
def search(
    library: Shared,
    zoom: Zoom,
    neuron: str | None = None,
    color: Annotated[tuple[str, ...], Query()] = (),
    k: Count = PAGE,
    offset: int = 0,
) -> Response:
    place = None if neuron is None else parse_neuron(neuron)
    return reply(library.search(neuron=place, zoom=zoom, color=color, k=k, offset=offset).matches)


@router.get("/similar")
def similar(
    library: Shared, like: Ids = (), unlike: Ids = (), by: str | None = None, k: Count = PAGE
) -> Response:
    return reply(library.similar(_paths(library, like), k, by=by, unlike=_paths(library, unlike)))


@router.post("/similar")
def similar_to_upload(
    library: Shared,
    picture: Upload = b"",
    like: Ids = (),
    unlike: Ids = (),
    by: str | None = None,
    k: Count = PAGE,
) -> Response:
    examples: list[bytes | Path] = [picture, *_paths(library, like)]
    return reply(library.similar(examples, k, by=by, unlike=_paths(library, unlike)))


def _paths(library: Library, ids: tuple[int, ...]) -> list[Path]:
    return [library.picture(id).path for id in ids]
