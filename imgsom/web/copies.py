"""Routes for copies: the groups, the user's decisions on them, and setting files aside."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Response

from imgsom.duplicates.records import Copy, CopyGroup, Decision, MovePlan, MoveReport
from imgsom.errors import UsageError
from imgsom.identity import hash_bytes
from imgsom.library import Library
from imgsom.web.protocol import Count, Id, OutdatedError, PathText, Shared, reply
from imgsom.web.review import Scope
from imgsom.web.status import Offline, Reviewed

GROUPS = 30
MOST_LISTED = 2000  # of the lines of a plan or a report; its counts are always whole

router = APIRouter()
Scoped = Annotated[Scope, Depends()]


@router.get("/copies")
def groups(
    library: Shared, review: Reviewed, scope: Scoped, offline: Offline, k: Count = GROUPS
) -> Response:
    """With a `stage`, a search is under way, and any groups are those of the one before."""
    set_aside = len(library.set_aside())
    found = review.findings(scope, on_disk=(set_aside, offline))
    groups = found.groups or []
    spare = [copy.bytes for group in groups for copy in group.spare]
    totals = {"count": len(groups), "spare": len(spare), "spare_bytes": sum(spare)}
    decisions = [{"key": _key(d), "kind": d.kind, "paths": d.paths} for d in library.decisions()]
    shown = {"groups": found.groups and groups[:k], "decisions": decisions}
    return reply(found._asdict() | shown | totals | {"set_aside": set_aside})


@router.post("/copies/refresh")
def refresh(review: Reviewed) -> Response:
    review.discard()
    return reply({})


@router.post("/decisions")
def decide(
    library: Shared,
    id: Annotated[Id, Body()],
    keeper: Annotated[Id, Body()],
    kind: Annotated[str, Body(pattern="^(keep|prefer|not copies)$")],
) -> Response:
    """Keep a file in the keeper's stead, prefer its folder, or call the two not copies."""
    path, other = library.picture(id).path, library.picture(keeper).path
    before = library.decisions()
    replaced = [one for one in before if kind == one.kind == "keep" and other in one.paths]
    match kind:
        case "keep":
            library.keep(path)
            for decision in replaced:
                library.take_back(decision)
        case "prefer":
            library.prefer(path.parent)
        case _:
            library.not_copies(other, path)
    made = [_key(decision) for decision in library.decisions() if decision not in before]
    return reply({"made": made, "has_replaced": bool(replaced)})


@router.delete("/decisions/{key}")
def take_back(library: Shared, key: str) -> Response:
    for decision in library.decisions():
        if _key(decision) == key:
            library.take_back(decision)
            return reply({})
    raise OutdatedError("That decision was taken back already.")


@router.post("/plan")
def plan(
    library: Shared,
    review: Reviewed,
    scope: Scoped,
    folder: Annotated[PathText, Body()],
    choices: Annotated[dict[str, bool], Body()],
) -> Response:
    """`choices` says of single copies whether they go, where the user has changed that."""
    if not (folder.startswith("~") or Path(folder).is_absolute()):
        raise UsageError("Give the folder's whole path, such as ~/copies.")
    key, made = review.plan(scope, partial(_plan, library, folder, choices))
    # What is not spare comes first, so that no long list hides it.
    moves = sorted(made.moves, key=lambda move: move.copy.spare)
    totals = {"count": len(moves), "bytes": made.bytes, "held": len(made.held)}
    totals["not_spare"] = sum(not move.copy.spare for move in moves)
    return reply({"key": key, "folder": made.folder, "moves": moves[:MOST_LISTED]} | totals)


@router.post("/move")
def move(review: Reviewed, key: Annotated[str, Body(embed=True)]) -> Response:
    return _report(review.move(key))


@router.post("/move/undo")
def undo_move(review: Reviewed, only_last: Annotated[bool, Body(embed=True)]) -> Response:
    return _report(review.undo_move(only_last))


def _plan(
    library: Library, folder: str, choices: dict[str, bool], groups: list[CopyGroup]
) -> MovePlan:
    chosen = [(c, choices.get(_choice_key(c, group))) for group in groups for c in group.copies]
    include = [copy.path for copy, goes in chosen if goes and copy.movable]
    exclude = [copy.path for copy, goes in chosen if goes is False]
    return library.plan_move(groups, folder, include=include, exclude=exclude)


def _choice_key(copy: Copy, group: CopyGroup) -> str:
    """A choice to move a file lapses when the file or its keeper is another."""
    return f"{copy.id} {copy.hash} {group.keep.hash}"


def _report(report: MoveReport) -> Response:
    counts = {"moved": len(report.moved), "skipped_count": len(report.skipped)}
    return reply(counts | {"skipped": report.skipped[:MOST_LISTED]})


def _key(decision: Decision) -> str:
    return hash_bytes(ascii(decision).encode())
