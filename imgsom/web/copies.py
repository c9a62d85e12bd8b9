"""Routes for copies. The search can take minutes, so it runs beside the requests."""

import threading
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from imgsom.duplicates.records import CopyGroup
from imgsom.library import Library
from imgsom.web.protocol import Id, Shared, reply

_PATIENCE_SECONDS = 0.3

router = APIRouter()


@dataclass
class Run:
    groups: Future[list[CopyGroup]] = field(default_factory=Future)
    progress: tuple[str, int, int | None] = ("Starting", 0, None)
    discarded: bool = False

    def search(self, library: Library) -> None:
        try:
            self.groups.set_result(library.duplicates(progress=self._advance))
        except Exception as error:  # It is raised again in the request that asks for the groups.
            self.groups.set_exception(error)

    def _advance(self, stage: str, done: int, total: int | None) -> None:
        if self.discarded:
            raise CancelledError
        self.progress = stage, done, total


class CopySearch:
    """One search, which all clients share until it is discarded."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._run: Run | None = None
        self._lock = threading.Lock()

    def current(self) -> Run:
        with self._lock:
            if self._run is None:
                self._run = Run()
                threading.Thread(target=self._run.search, args=[self._library], daemon=True).start()
            return self._run

    def discard(self) -> None:
        with self._lock:
            if self._run is not None:
                self._run.discarded = True
            self._run = None


@router.get("/copies")
def groups(request: Request) -> Response:
    """202 and the progress until the groups are there."""
    search: CopySearch = request.app.state.copies
    run = search.current()
    if not wait([run.groups], _PATIENCE_SECONDS).done or run.discarded:
        stage, done, total = run.progress
        return reply({"stage": stage, "done": done, "total": total}, 202)
    if run.groups.exception():
        search.discard()
    found = run.groups.result()
    return reply({"groups": found, "spare_bytes": sum(group.spare_bytes for group in found)})


@router.post("/copies/refresh")
def refresh(request: Request) -> Response:
    request.app.state.copies.discard()
    return reply({})


@router.post("/not-copies")
def not_copies(
    request: Request, library: Shared, first: Annotated[Id, Body()], second: Annotated[Id, Body()]
) -> Response:
    library.not_copies(library.picture(first).path, library.picture(second).path)
    return refresh(request)
