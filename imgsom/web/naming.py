"""Routes that ask for names and give them."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from imgsom.text import parse_neuron
from imgsom.web.parameters import MOST_EXAMPLES, Id, Shared
from imgsom.web.replies import reply

router = APIRouter()


@router.get("/names")
def names(library: Shared) -> Response:
    return reply(library.names())


@router.get("/questions")
def questions(library: Shared) -> Response:
    return reply(library.questions())


@router.get("/questions/{neuron}")
def question(library: Shared, neuron: str) -> Response:
    return reply(library.question(parse_neuron(neuron)))


@router.put("/neurons/{neuron}/name")
def name_neuron(
    library: Shared,
    neuron: str,
    name: Annotated[str, Body()],
    seen: Annotated[list[Id], Body(min_length=1, max_length=MOST_EXAMPLES)],
) -> Response:
    """`seen` is the pictures that the user took the neuron by. Training may have moved them."""
    place = parse_neuron(neuron)
    library.label(place, name or None, seen)
    return reply({"label": library.question(place).label})


@router.put("/pictures/{id}/name")
def name_picture(library: Shared, id: Id, name: Annotated[str, Body(embed=True)]) -> Response:
    return reply(library.whatis(library.picture(id).path, teach=name))
