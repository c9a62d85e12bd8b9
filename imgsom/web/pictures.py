"""Routes for single pictures. A request names one by id or brings its bytes, and has no path."""

import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from starlette.concurrency import run_in_threadpool

from imgsom.errors import ImgsomError, PictureError
from imgsom.records import Match
from imgsom.web.exif_thumbnail import exif_thumbnail
from imgsom.web.outside import Dropped, Outside
from imgsom.web.protocol import Id, Shared, reply, shared
from imgsom.web.thumbnails import Thumbnails, as_jpeg, stamp_of

SIDES = {"small": 320, "medium": 560, "large": 2048, "full": 16384}
JPEG = "image/jpeg"
HEAD_START, SCREENFUL = 2, 30  # pictures
_FEW_PIXELS = 1_000_000
_EXIF_SECONDS = 0.01  # a slow disk must not hold up the results
_LASTING = {"Cache-Control": "private, max-age=86400, immutable"}

router = APIRouter()
Drops = Annotated[Outside, shared("outside")]
Jpegs = Annotated[Thumbnails, shared("thumbnails")]


@router.get("/pictures/{id}/jpeg/{size}")
async def jpeg(
    library: Shared,
    thumbnails: Jpegs,
    id: Id,
    size: Literal["small", "medium", "large", "full"],
    stamp: Annotated[str, Query(pattern="^[0-9a-f]{0,32}$")] = "",
) -> Response:
    """What is cached under the file's stamp is served without waiting for the index or a thread."""
    side = SIDES[size]

    def make() -> Response:
        path = library.picture(id).path
        if size == "full":
            return Response(as_jpeg(path, side, exact=True), media_type=JPEG)
        content = thumbnails.get(path, side)
        return Response(content, 200, _LASTING if stamp == stamp_of(path) else None, JPEG)

    if content := thumbnails.kept(stamp, side):
        return Response(content, 200, _LASTING, JPEG)
    return await run_in_threadpool(make)


def head_start(thumbnails: Thumbnails, pictures: list[Match]) -> Iterator[dict[str, object]]:
    """What takes less time to send along than to ask for, so that the first frame has pictures.

    That is the thumbnail of a small picture, and of a large one a rough one for the meantime.
    """
    deadline = time.monotonic() + _EXIF_SECONDS
    for place, picture in enumerate(pictures[:SCREENFUL]):
        is_small, content = picture.width * picture.height <= _FEW_PIXELS, None
        with suppress(PictureError):
            if is_small and place < HEAD_START:
                content = thumbnails.get(picture.path, SIDES["medium"])
            elif not is_small and (place < HEAD_START or time.monotonic() < deadline):
                content = exif_thumbnail(picture.path, (picture.width, picture.height))
        if content:
            url = f"data:{JPEG};base64,{b64encode(content).decode()}"
            yield {"place": place, "inline" if is_small else "rough": url}


@router.get("/pictures/{id}")
def details(library: Shared, id: Id) -> Response:
    picture, size = library.picture(id), None
    with suppress(OSError):
        size = picture.path.stat().st_size
    twins = [twin.path for twin in library.identical(picture.path) if twin.id != id]
    return reply({"picture": picture, "bytes": size, "identical": twins})


@router.get("/pictures/{id}/palette")
def palette(library: Shared, id: Id) -> Response:
    return reply(library.palette(library.picture(id).path).colors)


@router.get("/pictures/{id}/lines")
def lines(library: Shared, id: Id) -> Response:
    return reply(library.features(library.picture(id).path).lines)


@router.post("/outside")
def drop(
    library: Shared,
    drops: Drops,
    content: Annotated[bytes, Body(media_type="application/octet-stream")] = b"",
    name: str = "the picture",
) -> Response:
    """How to ask for its like: by an id if these bytes are indexed, and else by a key."""
    if known := library.identical(content):
        return reply({"like": min(known, key=lambda match: match.path.name != name).id})
    try:
        preview = as_jpeg(content, SIDES["medium"])
    except PictureError as error:
        raise PictureError(name, error.reason) from error
    return reply({"outside": drops.add(Dropped(name, content, preview))})


@router.get("/outside/{key}")
def preview(drops: Drops, key: str) -> Response:
    if dropped := drops.get(key):
        return Response(dropped.preview, 200, {"Cache-Control": "no-store"}, JPEG)
    raise ImgsomError("Pictures from outside are not kept. Drop that one again.")
