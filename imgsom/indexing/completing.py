"""What known pictures still lack, and in which order to compute it."""

from collections.abc import Iterator

import numpy as np

from imgsom.descriptors import Descriptor
from imgsom.identity import has_stamp, is_online
from imgsom.indexing.plan import Task
from imgsom.search import estimates, fitting
from imgsom.store import contents, files, packed, pictures, roots
from imgsom.store.database import Store
from imgsom.system import batches

CANDIDATES = 6000  # for the first round, which compares each with each

_FILES_AT_ONCE = 4096


def lacking(store: Store) -> Iterator[tuple[list[Descriptor], np.ndarray]]:
    """Each set of descriptors that some live contents lack, with their ids. None is deferred."""
    with store.reading():
        if contents.are_all_described(store):
            return
        descriptors = contents.scheme(store).immediate
        sets = np.zeros(packed.length(store), int)
        for bit, descriptor in enumerate(descriptors):
            sets[_lacks(store, descriptor)] |= 1 << bit
    for bits in np.unique(sets[sets > 0]).tolist():
        yield (
            [d for bit, d in enumerate(descriptors) if bits >> bit & 1],
            np.flatnonzero(sets == bits),
        )


def rounds(store: Store, slow: Descriptor, limit: int | None) -> Iterator[tuple[np.ndarray, int]]:
    """For a deferred descriptor: ids in order of urgency, and how many to do before fitting again.

    The first round is spread over the library, so that the rest can be estimated from it. Then
    come the newest pictures, in rounds that double while more of them make a better fit.
    """
    with store.reading():
        if contents.are_all_described(store) or not (lacks := _lacks(store, slow)).any():
            return
        total = int(np.count_nonzero(files.live(store)))
        done = total - int(np.count_nonzero(lacks))
        newest = pictures.newest_first(store)
    newest = newest[lacks[newest]]
    first = estimates.first_round(total)
    last = total if limit is None else min(total, done + limit)
    while done < last:
        goal = min(last, first if done < first else 2 * done if done < fitting.SAMPLE else total)
        spread = _spread(store, slow, goal - done) if done < first and goal < total else newest[:0]
        yield np.concatenate([spread, newest[~np.isin(newest, spread)]]), goal - done
        newest, done = newest[_lacks(store, slow)[newest]], goal


def tasks_for(store: Store, ids: np.ndarray) -> Iterator[Task]:
    """In the order of `ids`, one file for each content that has one within reach."""
    online = {root.id for root in roots.read(store) if is_online(root.path)}
    for some in batches(ids, _FILES_AT_ONCE) if online else ():
        chosen: dict[int | None, Task] = {}
        for file in files.of_contents(store, some.tolist()):
            is_wanted = file.root_id in online and file.content_id not in chosen
            if is_wanted and has_stamp(file.path, file.stamp):
                chosen[file.content_id] = Task(file.path, file.stamp.size, file)
        yield from (chosen[id] for id in some.tolist() if id in chosen)


def _lacks(store: Store, descriptor: Descriptor) -> np.ndarray:
    with store.reading():
        return files.live(store) & ~packed.as_mask(store, contents.described_by(store, descriptor))


def _spread(store: Store, slow: Descriptor, count: int) -> np.ndarray:
    drawn = fitting.sample(np.flatnonzero(files.live(store)), CANDIDATES)
    if slow.forerunner is None:
        return np.random.default_rng(0).permutation(drawn[_lacks(store, slow)[drawn]])[:count]
    ids, records = contents.read(store, slow.forerunner, drawn)
    if not len(ids):
        return ids
    return ids[estimates.most_instructive(records, ~_lacks(store, slow)[ids], count)]
