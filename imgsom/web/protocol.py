"""What the routes share: request parameters, and results and errors as responses."""

import json
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import Body, Depends, Query, Request
from pydantic import Field
from starlette.responses import Response

from imgsom.errors import DatabaseError, ImgsomError, MapChangedError, PictureError, UsageError
from imgsom.library import Library
from imgsom.records import Neuron
from imgsom.text import printable

MOST_RESULTS = 1000
MOST_EXAMPLES = 100
_STATUSES = {UsageError: 400, MapChangedError: 409, PictureError: 422, DatabaseError: 503}


# These are coroutines only because FastAPI would hand a plain function to a thread.
async def _library(request: Request) -> Library:
    return request.app.state.library


async def _zoom(zoom: Annotated[tuple[str, ...], Query()] = ()) -> list[Neuron]:
    return [Neuron.parse(text) for text in zoom]


Shared = Annotated[Library, Depends(_library)]
Zoom = Annotated[list[Neuron], Depends(_zoom)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Ids = Annotated[tuple[Id, ...], Query(max_length=MOST_EXAMPLES)]
Count = Annotated[int, Query(ge=1, le=MOST_RESULTS)]
Upload = Annotated[bytes, Body(media_type="application/octet-stream")]


def reply(result: object, status: int = 200) -> Response:
    text = json.dumps(result, default=_plain, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def failure(status: int, message: str) -> Response:
    return reply({"error": printable(message)}, status)


def explained(error: ImgsomError) -> Response:
    """The errors that have no status of their own are about something that the index lacks."""
    return failure(_STATUSES.get(type(error), 404), str(error))


def _plain(value: Any) -> object:
    if isinstance(value, PurePath):
        return printable(value)
    return {name: getattr(value, name) for name in value.__dataclass_fields__}
