"""Routes for the map, and for names on neurons and pictures."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from imgsom.records import Neuron
from imgsom.text import folded
from imgsom.web.protocol import MOST_EXAMPLES, MOST_RESULTS, Id, OutdatedError, Shared, Zoom, reply

TYPICAL = 3

router = APIRouter()


@router.get("/map")
def cells(library: Shared, at: Zoom) -> Response:
    return reply(library.map(typical=TYPICAL, zoom=at))


@router.get("/locate")
def locate(
    library: Shared, at: Zoom, seen: Annotated[list[Id], Query(max_length=MOST_EXAMPLES)]
) -> Response:
    """Where the pictures lie now that were `seen` on a neuron. Training may have moved them."""
    return reply([str(neuron) for neuron in library.locate(seen, len(at)) or at])


@router.get("/questions")
def questions(library: Shared) -> Response:
    return reply([str(neuron) for neuron in library.questions()])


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
    """`seen` is the pictures that the user took the neuron by. An empty name takes its name off."""
    if not library.pictures(seen):
        raise OutdatedError("Those pictures have left the library, so nothing was named.")
    library.label(Neuron.parse(neuron), name or None, seen)
    return reply({})


@router.patch("/names")
def name_pictures(
    library: Shared,
    ids: Annotated[list[Id], Body(min_length=1, max_length=MOST_RESULTS)],
    add: Annotated[str | None, Body()] = None,
    remove: Annotated[str | None, Body()] = None,
    withdraw: Annotated[str | None, Body()] = None,
) -> Response:
    """In a correction, the new name comes first, so that one that is refused loses none."""
    paths = [match.path for match in library.pictures(ids)]
    if not paths:
        raise OutdatedError("Those pictures have left the library, so no name was changed.")
    if add is not None:
        library.label_picture(paths, add)
    if remove is not None and (add is None or folded(add) != folded(remove)):
        library.unlabel(paths, remove)
    if withdraw is not None:
        library.withdraw_label(paths, withdraw)
    return reply({})
