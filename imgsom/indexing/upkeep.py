"""Keeping what is derived in step: the search index, the map and the names on it.

Long work is done outside any transaction, and a short one then puts the result in place.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imgsom import mapping
from imgsom.descriptors import scheme_for
from imgsom.errors import FolderError, IndexChangedError, UsageError
from imgsom.identity import as_prefix, outermost
from imgsom.indexing.writer import Written
from imgsom.models import ModelSpec
from imgsom.names import following, keywords, neurons
from imgsom.records import ForgetReport, Progress, Training, quiet
from imgsom.search import fitting
from imgsom.search.index import SearchIndex
from imgsom.store import contents, files, labels, maps, roots, statements
from imgsom.store.database import Store
from imgsom.system import batches

TRIES = 3
_CHECKED_AT_ONCE = 10_000


def follow(store: Store, written: Written, more_to_come: bool) -> None:
    """Take in what a transaction has changed, so that the index answers once it commits."""
    was_packed = fitting.pack(store, written.described, written.descriptors)
    index = SearchIndex(store)
    if (trained := mapping.usable(index)) and was_packed:
        mapping.place(index, trained, written.described)
    if trained or ensure_map(store, quiet, stand_in=more_to_come):
        following.follow_edits(store, written.edits)
    keywords.apply(store, written.described)


def ensure_map(store: Store, progress: Progress, stand_in: bool = False) -> bool:
    """Fit spaces and train a map if there is none that works, and say whether there is one now."""
    if mapping.usable(SearchIndex(store)):
        return True
    if not (index := fitting.renewed(store, progress, stand_in)).fitted:
        return False
    _retrain(lambda: index, mapping.Options(), progress)
    return True


def refresh(store: Store, progress: Progress) -> Training | None:
    """Fit what is new or outgrown, and tidy. If that calls for a new map, return its training."""
    before, training = SearchIndex(store), None
    if (index := fitting.renewed(store, progress)).fitted:
        old, new = _fit_ids(before), _fit_ids(index)
        trained = mapping.usable(before)
        if (
            not trained
            or _suits_better(index, trained)
            or any(old.get(n) != new.get(n) for n in trained.shares)
        ):
            training = _retrain(
                lambda: fitting.renewed(store, progress), mapping.Options(), progress
            )
        elif old != new:
            with store.writing():
                index.check_current()
                maps.activate_fits(store, new.values())
    _tidy(store)
    return training


def train(store: Store, options: mapping.Options, progress: Progress) -> Training:
    """Train the map again. The search index stays as it is."""

    def whole_index() -> SearchIndex:
        index, _ = mapping.current(store)
        fitting.fill_gaps(store, progress)
        return index

    return _retrain(whole_index, options, progress)


def change_model(store: Store, model: ModelSpec | None, progress: Progress) -> None:
    """Another model's vectors go, so that the two never meet, and so does a map of them."""
    if model == contents.model(store) and contents.has_chosen_model(store):
        return

    def index() -> SearchIndex:
        return SearchIndex(store, scheme=scheme_for(model))

    if index().fitted and not mapping.usable(index()):
        fitting.fill_gaps(store, progress)
        _retrain(index, mapping.Options(), progress, lambda: contents.set_model(store, model))
    else:
        with store.writing():
            contents.set_model(store, model)
            maps.activate_fits(store, _fit_ids(index()).values())
    _tidy(store)


def forget(
    store: Store, paths: Sequence[Path], only_missing: bool, progress: Progress
) -> ForgetReport:
    """Drop files and folders. Their labels stay, for the day that they return."""
    if not paths and not only_missing:
        raise UsageError("Name the files or folders to forget, or use --missing.")
    known, ids, folders = roots.read(store), [], []
    for path in outermost(paths) or [None]:
        ids.append(files.ids_at(store, path))
        inside = [r for r in known if path is None or r.prefix.startswith(as_prefix(path))]
        folders += inside
        if not (only_missing or inside or len(ids[-1])):
            raise FolderError(f"{path} is not in the index. To see what is: imgsom info")
    doomed = []
    for some in batches(np.concatenate(ids), _CHECKED_AT_ONCE):
        found = files.with_ids(store, some.tolist())
        doomed += [(f.id, f.link) for f in found if not only_missing or _is_gone(f.path)]
    folders = [root for root in folders if not only_missing or _is_gone(root.path)]
    files.remove(store, (id for id, _ in doomed))
    roots.remove_unused(store, (root.id for root in folders))

    def purge(candidates: np.ndarray) -> None:
        unused = contents.unused(store, candidates)
        named = statements.about(store, unused).labels.tolist()
        contents.remove(store, unused)
        keywords.drop_if_unused(store, named)
        fitting.pack(store, np.sort(unused))
        progress("Forgetting", int(dead.searchsorted(candidates[-1], "right")), len(dead))

    with store.reading():
        dead = contents.all_ids(store, np.flatnonzero(~files.live(store)))
    store.write_in_turns(purge, dead, 4096)
    following.relearn(store)
    store.shrink()
    return ForgetReport(sum(not link for _, link in doomed), sum(root.given for root in folders))


def repair_if_damaged(store: Store, progress: Progress) -> None:
    """Keep every row that is whole, and derive the arrays anew. The run reads what was lost."""
    from imgsom.store import repair

    if not store.exists() or not repair.is_damaged(store):
        return
    with repair.salvaged(store, progress) as fresh:
        for ids in batches(contents.all_ids(fresh), _CHECKED_AT_ONCE):
            files.recount(fresh, ids.tolist())
        fitting.fill_gaps(fresh, progress)
        index = SearchIndex(fresh)
        if trained := mapping.usable(index):
            mapping.place(index, trained, contents.all_ids(fresh))
        ensure_map(fresh, progress)


def _retrain(
    current_index: Callable[[], SearchIndex],
    options: mapping.Options,
    progress: Progress,
    with_it: Callable[[], None] = lambda: None,
) -> Training:
    """Train on an index and put both to use. Start over if another program replaces its spaces."""
    for tries_left in reversed(range(TRIES)):
        try:
            index = current_index()
            draft = mapping.train(index, options, progress)
            with index.store.writing():
                with_it()
                mapping.install(index, draft)
                maps.activate_fits(index.store, _fit_ids(index).values())
                return _carry_names(index.store, draft.trained.training)
        except IndexChangedError:
            if not tries_left:
                raise
    raise AssertionError


def _carry_names(store: Store, training: Training) -> Training:
    following.name_new_map(store)
    return replace(
        training,
        names_carried=len(set(labels.of_neurons(store).tolist()) - {0}),
        names_without_neuron=sorted(
            labels.names(store)[id] for id in neurons.without_neuron(store)
        ),
    )


def _suits_better(index: SearchIndex, trained: maps.TrainedMap) -> bool:
    """Whether the index now has better spaces than those that the map lies in."""
    shares = index.measure(mapping.features_for(index, trained.chosen_features))[1]
    return shares.keys() != trained.shares.keys()


def _fit_ids(index: SearchIndex) -> dict[str, int]:
    return {name: space.fit.id for name, space in index.fitted.items()}


def _tidy(store: Store) -> None:
    contents.drop_stale_descriptions(store)
    fitting.drop_stale_arrays(store)
    store.shrink()


def _is_gone(path: bytes) -> bool:
    """A file that we are not allowed to see may well be there."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
