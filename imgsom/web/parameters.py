"""The request parameters that several routes share."""

from typing import Annotated

from fastapi import Body, Depends, Query, Request
from pydantic import Field

from imgsom.library import Library
from imgsom.records import Neuron
from imgsom.text import parse_neuron

MOST_RESULTS = 1000
MOST_EXAMPLES = 100


# These are coroutines only because FastAPI would hand a plain function to a thread.
async def _library(request: Request) -> Library:
    return request.app.state.library


async def _zoom(zoom: Annotated[tuple[str, ...], Query()] = ()) -> list[Neuron]:
    return [parse_neuron(text) for text in zoom]


Shared = Annotated[Library, Depends(_library)]
Zoom = Annotated[list[Neuron], Depends(_zoom)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Ids = Annotated[tuple[Id, ...], Query(max_length=MOST_EXAMPLES)]
Count = Annotated[int, Query(ge=1, le=MOST_RESULTS)]
Upload = Annotated[bytes, Body(media_type="application/octet-stream")]
