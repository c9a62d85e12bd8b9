"""Which copies go, with which companions, and where to."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from imgsom.duplicates.deciding.decisions import Wishes
from imgsom.duplicates.moving.relocate import audience
from imgsom.duplicates.moving.setting_aside import taking_turn
from imgsom.duplicates.records import Also, Copy, CopyGroup, Move, MovePlan, PictureFile
from imgsom.errors import ImgsomError, UsageError
from imgsom.identity import as_path, outermost
from imgsom.owners import owner_of
from imgsom.store import files, journal, roots
from imgsom.store.database import Store

PRIVATE = "private"


def plan_move(
    store: Store,
    groups: Iterable[CopyGroup],
    folder: Path,
    also: frozenset[Also] = frozenset(),
    include: Collection[Path] = (),
    exclude: Collection[Path] = (),
) -> MovePlan:
    """Give each copy that goes a free place in `folder`, under its path in its indexed folder."""
    _check_target(store, folder)
    groups, wishes = list(groups), Wishes(store)
    _check_included(groups, include)
    going: dict[Path, tuple[Copy, PictureFile]] = {}  # each with the file that it goes for
    held: list[Copy] = []
    for group in groups:
        listed = {file.path: file for file in (group.keep, *group.copies)}
        for copy in group.copies + group.unchecked:
            if not (copy.goes(also | group.also) or copy.path in include):
                held.append(copy)
            elif copy.path in exclude or wishes.keeps_any(copy.companions):
                held.append(_held(copy, "your word to leave it"))
            else:
                cover = listed.get(copy.covered_by or group.keep.path, group.keep)
                going.setdefault(copy.path, (copy, cover))
    moves = []
    with taking_turn(store):
        places = _Places(store, folder)
        for copy, _ in going.values():
            keeper = _stays_for(copy, going)
            if keeper is None or keeper.path in copy.companions:
                held.append(_held(copy, "the role of a keeper"))
            elif not places.has(copy.path):  # as the companion of another
                (_, target), *companions = places.give(copy)
                moves.append(Move(copy, target, keeper, tuple(companions)))
    return MovePlan(folder, tuple(moves), tuple(one for one in held if not places.has(one.path)))


def _check_target(store: Store, folder: Path) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise ImgsomError(f"{folder} is not a folder. Choose another for the copies.")
    if files.has_any(store, folder):
        raise ImgsomError(f"{folder} holds indexed pictures. Choose a new folder for the copies.")
    if owner := owner_of(folder / "_"):
        raise ImgsomError(f"{owner} belongs to another program. Choose a folder outside it.")


def _check_included(groups: list[CopyGroup], include: Collection[Path]) -> None:
    listed = {copy.path: copy for group in groups for copy in group.copies + group.unchecked}
    for path in include:
        if path not in listed:
            raise UsageError(f"{path} is not a copy in these groups, so it cannot be included.")
        if not listed[path].movable:
            raise ImgsomError(f"{path} cannot be moved. It has {', '.join(listed[path].holds)}.")


def _held(copy: Copy, why: str) -> Copy:
    return replace(copy, spare=False, holds=(*copy.holds, why), covered_by=None)


def _stays_for(copy: Copy, going: dict[Path, tuple[Copy, PictureFile]]) -> PictureFile | None:
    """The file that a copy goes for may go for another. None if that leads round in a circle."""
    file: PictureFile = copy
    seen = set()
    while file.path in going and file.path not in seen:
        seen.add(file.path)
        _, file = going[file.path]
    return None if file.path in seen else file


class _Places:
    """Hands out targets that are free, and as private as the places that the files come from."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._folder, self._audience = folder, cache(audience)
        self._roots = outermost(as_path(root.path) for root in roots.read(store) if root.given)
        self._sources: set[Path] = set()
        # A name is taken while its file may yet turn up. The other disk may ignore case.
        self._taken = {str(row.target).casefold() for row in journal.read(store, journal.MOVED)}

    def has(self, source: Path) -> bool:
        return source in self._sources

    def give(self, copy: Copy) -> list[tuple[Path, Path]]:
        """A picture and its companions get one number, so that they still bear one name."""
        sources = [copy.path, *(path for path in copy.companions if not self.has(path))]
        wanted = [self._folder_for(path.parent) / path.name for path in sources]
        choices = ([_numbered(path, len(copy.path.stem), n) for path in wanted] for n in count(1))
        targets = next(filter(self._are_free, choices))
        self._sources.update(sources)
        self._taken.update(str(target).casefold() for target in targets)
        return list(zip(sources, targets, strict=True))

    def _are_free(self, targets: list[Path]) -> bool:
        return not any(os.path.lexists(t) or str(t).casefold() in self._taken for t in targets)

    def _folder_for(self, source: Path) -> Path:
        """Its path inside its indexed folder, after that folder's name if there are several."""
        root = next((r for r in self._roots if source.is_relative_to(r)), Path(source.anchor))
        relative = source.relative_to(root.parent if len(self._roots) > 1 else root)
        folder, numbers = self._folder / relative, count(1)
        # A folder that is made for the move gets the source's rights. One that is there does not.
        with suppress(OSError):
            while self._audience(folder) > self._audience(source):
                folder = _numbered(self._folder / PRIVATE, len(PRIVATE), next(numbers)) / relative
        return folder


def _numbered(path: Path, stem: int, number: int) -> Path:
    """From 2 on, the number follows the first `stem` letters, not counting those that hide it."""
    cut = stem + len(path.name) - len(path.name.removeprefix("._").lstrip("."))
    return path.with_name(f"{path.name[:cut]} ({number}){path.name[cut:]}") if number > 1 else path
