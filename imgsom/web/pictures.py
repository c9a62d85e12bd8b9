"""Routes about one picture. A request names it by id or brings its bytes, and never has a path."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Request, Response

from imgsom.web.parameters import Id, Shared, Upload
from imgsom.web.replies import reply
from imgsom.web.thumbnails import as_jpeg, version_of

SIDES = {"small": 320, "medium": 560, "large": 2048}
JPEG = "image/jpeg"

router = APIRouter()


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
