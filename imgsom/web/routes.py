"""Routes for the map, lists of pictures, names and single pictures.

A request names a picture by id or brings its bytes, and never has a path.
"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response

from imgsom.library import Library
from imgsom.records import Neuron
from imgsom.web.guard import LARGEST_UPLOAD
from imgsom.web.protocol import MOST_EXAMPLES, Count, Id, Ids, Shared, Upload, Zoom, reply
from imgsom.web.thumbnails import as_jpeg, version_of

TYPICAL = 3
PAGE = 60
SIDES = {"small": 320, "medium": 560, "large": 2048}
JPEG = "image/jpeg"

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
    place = None if neuron is None else Neuron.parse(neuron)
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


@router.get("/names")
def names(library: Shared) -> Response:
    return reply(library.names())


@router.get("/questions")
def questions(library: Shared) -> Response:
    return reply(library.questions())


@router.get("/questions/{neuron}")
def question(library: Shared, neuron: str) -> Response:
    return reply(library.question(Neuron.parse(neuron)))


@router.put("/neurons/{neuron}/name")
def name_neuron(
    library: Shared,
    neuron: str,
    name: Annotated[str, Body()],
    seen: Annotated[list[Id], Body(min_length=1, max_length=MOST_EXAMPLES)],
) -> Response:
    """`seen` is the pictures that the user took the neuron by. Training may have moved them."""
    place = Neuron.parse(neuron)
    library.label(place, name or None, seen)
    return reply({"label": library.question(place).label})


@router.put("/pictures/{id}/name")
def name_picture(library: Shared, id: Id, name: Annotated[str, Body(embed=True)]) -> Response:
    return reply(library.whatis(library.picture(id).path, teach=name))


@router.get("/pictures/{id}/jpeg/{size}")
def jpeg(
    request: Request, library: Shared, id: Id, size: Literal["small", "medium", "large"]
) -> Response:
    path, side = library.picture(id).path, SIDES[size]
    headers = {"ETag": f'"{version_of(path, side)}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(request.app.state.thumbnails.get(path, side), headers=headers, media_type=JPEG)


@router.get("/pictures/{id}")
def details(library: Shared, id: Id) -> Response:
    picture, size = library.picture(id), None
    with suppress(OSError):
        size = picture.path.stat().st_size
    return reply({"picture": picture, "bytes": size, "answer": library.whatis(picture.path)})


@router.get("/pictures/{id}/palette")
def palette(library: Shared, id: Id) -> Response:
    return reply(library.palette(library.picture(id).path).colors)


@router.get("/pictures/{id}/lines")
def lines(library: Shared, id: Id) -> Response:
    return reply(library.features(library.picture(id).path).lines)


@router.post("/preview")
def preview(picture: Upload = b"") -> Response:
    """A dropped picture in a form that every browser shows. It does not enter the cache."""
    return Response(as_jpeg(picture, SIDES["large"]), media_type=JPEG)
