"""The steps of `duplicates`: find pairs by thumbnail, verify them in the files, then decide."""

from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.deciding.comparison import Comparer
from imgsom.duplicates.deciding.decisions import Wishes, check_indexed
from imgsom.duplicates.deciding.grouping import Grouping
from imgsom.duplicates.deciding.groups import GroupMaker
from imgsom.duplicates.deciding.keeper import Keepers
from imgsom.duplicates.deciding.surroundings import Surroundings
from imgsom.duplicates.finding import LinkSearch
from imgsom.duplicates.records import Also, CopyGroup
from imgsom.duplicates.verifying import Judge
from imgsom.duplicates.workers import Workers
from imgsom.errors import UsageError
from imgsom.images.limits import reuse_freed_memory
from imgsom.pool import Pool
from imgsom.queries.selection import allowed
from imgsom.records import Progress, Selection
from imgsom.store import copies
from imgsom.store.database import Store
from imgsom.system import usable_cores

MOST_THREADS = 8  # each may hold two decoded pictures


def find_copies(
    store: Store,
    selection: Selection,
    against: Path | None = None,
    series: bool = False,
    progress: Progress | None = None,
    also: frozenset[Also] = frozenset(),
) -> list[CopyGroup]:
    """Group the indexed pictures that are selected with their copies.

    With `against`, list only the copies of pictures in that folder. It then holds every keeper.
    """
    _check_folders(store, selection.within, against)
    progress = progress or (lambda *_: None)
    catalog = Catalog(store, copies.Scope(selection, allowed(store, selection), against))
    reuse_freed_memory()
    with threadpool_limits(1, "blas"), Pool(min(MOST_THREADS, usable_cores())) as pool:
        search, workers = LinkSearch(catalog, pool, progress), Workers(pool, progress)
        judge, comparer = Judge(store, catalog, workers), Comparer(store, catalog, workers)
        wishes = Wishes(store)
        keepers = Keepers(catalog, comparer, wishes, Surroundings(store))
        grouping = Grouping(catalog, search, judge, comparer, keepers)
        series = series or "series" in also
        findings = grouping.against_archive(series) if against else grouping.among_all(series)
    groups = GroupMaker(catalog, comparer, keepers, wishes, against is not None).groups(findings)
    return [replace(group, also=also) for group in groups]


def _check_folders(store: Store, within: Path | None, against: Path | None) -> None:
    if within is not None and within == against:
        raise UsageError(f"Cannot compare {within} against itself. Leave out --against.")
    for folder in filter(None, (within, against)):
        check_indexed(store, folder)
