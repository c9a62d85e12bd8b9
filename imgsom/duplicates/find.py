"""Finding copies: propose pairs, screen them by thumbnail, and check the rest in the files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.finding import LinkSearch
from imgsom.duplicates.grouping import Grouping
from imgsom.duplicates.groups import file_groups
from imgsom.duplicates.records import CopyGroup
from imgsom.duplicates.verifying import Judge
from imgsom.errors import ImgsomError, UsageError
from imgsom.queries.selection import allowed
from imgsom.records import Progress, Selection
from imgsom.store import copies, files
from imgsom.store.database import Store
from imgsom.system import usable_cores

MOST_THREADS = 8  # each may hold two decoded pictures


def find_copies(
    store: Store,
    selection: Selection,
    against: Path | None = None,
    series: bool = False,
    progress: Progress | None = None,
) -> list[CopyGroup]:
    """Group the indexed pictures that are selected with their copies.

    With `against`, list only the copies of pictures in that folder. It then holds every keeper.
    """
    _check_folders(store, selection.within, against)
    progress = progress or (lambda *_: None)
    catalog = Catalog(store, copies.Scope(selection, allowed(store, selection), against))
    threads = min(MOST_THREADS, usable_cores())
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        search, judge = LinkSearch(catalog, pool, progress), Judge(store, catalog, pool, progress)
        grouping = Grouping(catalog, search, judge)
        findings = grouping.against_archive(series) if against else grouping.among_all(series)
    return file_groups(catalog, findings, has_archive=against is not None)


def _check_folders(store: Store, within: Path | None, against: Path | None) -> None:
    if within is not None and within == against:
        raise UsageError(f"Cannot compare {within} against itself. Leave out --against.")
    for folder in (within, against):
        if folder is not None and not files.has_any(store, folder):
            raise ImgsomError(
                f"No indexed pictures in {folder}. Add them with: imgsom index FOLDER"
            )
