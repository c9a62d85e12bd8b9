"""What the routes share: request parameters, and results and errors as responses."""

import json
import re
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, Field
from starlette.responses import Response

from imgsom.duplicates.records import PictureFile
from imgsom.errors import DatabaseError, ImgsomError, MapChangedError, PictureError, UsageError
from imgsom.library import Library
from imgsom.records import Match, Neuron
from imgsom.text import printable
from imgsom.web.thumbnails import stamp_of

MOST_RESULTS = 100_000
MOST_EXAMPLES = 100


class OutdatedError(ImgsomError):
    """A request builds on an answer that no longer holds."""


STATUSES = {
    ImgsomError: 404,  # those with no status of their own are about what the index lacks
    UsageError: 400,
    MapChangedError: 409,
    OutdatedError: 409,
    PictureError: 422,
    DatabaseError: 503,
}


def shared(name: str) -> Any:
    """A parameter for one of the objects that the app keeps."""

    async def get(request: Request) -> object:  # FastAPI would hand a plain function to a thread
        return getattr(request.app.state, name)

    return Depends(get)


async def _zoom(at: Annotated[tuple[str, ...], Query()] = ()) -> list[Neuron]:
    return [Neuron.parse(text) for text in at]


def _with_odd_bytes(path: str) -> str:
    """The page gets a name's bytes that are not text spelled out, and sends them back so."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), path)


Shared = Annotated[Library, shared("library")]
Zoom = Annotated[list[Neuron], Depends(_zoom)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
PathText = Annotated[str, Field(pattern=r"^[^\x00]*$"), AfterValidator(_with_odd_bytes)]
Count = Annotated[int, Field(ge=1, le=MOST_RESULTS)]


def reply(result: object, status: int = 200) -> Response:
    text = json.dumps(result, default=_plain, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def failure(status: int, message: str) -> Response:
    return reply({"error": printable(message)}, status)


def _plain(value: Any) -> object:
    if isinstance(value, PurePath):
        return str(value).encode(errors="backslashreplace").decode()
    if isinstance(value, frozenset):
        return sorted(value)
    fields = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, Match | PictureFile):
        fields["stamp"] = stamp_of(value.path)
    return fields
