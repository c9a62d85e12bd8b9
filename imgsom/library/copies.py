"""`duplicates`. Its modules load on demand, since they bring numba and faiss with them."""

from collections.abc import Iterable

from imgsom.duplicates.records import CopyGroup, MovePlan, MoveReport
from imgsom.indexing.lookup import stored_path
from imgsom.library.base import AnyPath, Base, resolved
from imgsom.records import Progress


class Copies(Base):
    def duplicates(
        self,
        within: AnyPath | None = None,
        against: AnyPath | None = None,
        series: bool = False,
        progress: Progress | None = None,
    ) -> list[CopyGroup]:
        """Groups of copies, each with its keeper. With `against`, the keepers are all in there."""
        from imgsom.duplicates.find import find_copies

        folders = self._folder(within), self._folder(against)
        return find_copies(self._store, *folders, series, progress)

    def not_copies(self, first: AnyPath, second: AnyPath) -> None:
        """Never report these two pictures as copies again."""
        from imgsom.duplicates.decisions import mark_not_copies

        store = self._store
        mark_not_copies(store, stored_path(store, first), stored_path(store, second))

    def plan_move(self, groups: Iterable[CopyGroup], folder: AnyPath) -> MovePlan:
        """Where each copy would go in `folder`. This moves nothing."""
        from imgsom.duplicates.moving import plan_move

        return plan_move(self._store, groups, resolved(folder))

    def move_copies(self, plan: MovePlan, progress: Progress | None = None) -> MoveReport:
        from imgsom.duplicates.moving import move_copies

        return move_copies(self._store, plan, progress)

    def undo_move(self, progress: Progress | None = None) -> MoveReport:
        from imgsom.duplicates.moving import undo_move

        return undo_move(self._store, progress)
