"""Routes for single pictures. A request names one by id or brings its bytes, and has no path."""

from base64 import b64encode
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from starlette.concurrency import run_in_threadpool

from imgsom.errors import ImgsomError, PictureError
from imgsom.records import Match
from imgsom.web.outside import Dropped, Outside
from imgsom.web.protocol import Id, Shared, reply, shared
from imgsom.web.thumbnails import Thumbnails, as_jpeg, stamp_of

SIDES = {"small": 320, "medium": 560, "large": 2048, "full": 16384}
JPEG = "image/jpeg"
_FEW_PIXELS = 1_000_000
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


def inline(thumbnails: Thumbnails, picture: Match) -> str | None:
    """Its thumbnail as a data URL, if making that takes less time than asking for it would."""
    with suppress(PictureError):
        if picture.width * picture.height <= _FEW_PIXELS:
            content = thumbnails.get(picture.path, SIDES["medium"])
            return f"data:{JPEG};base64,{b64encode(content).decode()}"
    return None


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
