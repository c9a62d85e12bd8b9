"""`Library`'s results and errors as HTTP responses."""

import json
from pathlib import PurePath
from typing import Any

from starlette.responses import Response

from imgsom.errors import DatabaseError, ImgsomError, MapChangedError, PictureError, UsageError
from imgsom.text import printable

_STATUSES = {UsageError: 400, MapChangedError: 409, PictureError: 422, DatabaseError: 503}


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
