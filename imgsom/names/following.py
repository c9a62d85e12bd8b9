"""Keeping names in step with `index` and `train`: they follow edits, and the same pixels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from imgsom import mapping
from imgsom.descriptors import APPEARANCE, FINGERPRINT
from imgsom.names import keywords, meanings, neurons, training
from imgsom.records import Progress, quiet
from imgsom.search.index import SearchIndex
from imgsom.search.spaces import field_array
from imgsom.store import contents, files, labels, packed, statements
from imgsom.store import keywords as stored_keywords
from imgsom.store.database import Store

SAME_PICTURE = 0.6  # the `look` cosine from which an edited file keeps its names
_AT_ONCE = 256


def follow_edits(store: Store, edits: Sequence[tuple[int, int]]) -> None:
    """A retouched or retagged file keeps its names; another picture under its name does not."""
    if not edits or not labels.names(store):
        return
    pairs = np.array(edits)
    pairs = pairs[np.isin(pairs[:, 0], statements.about(store, pairs[:, 0]).pictures)]
    before, after = (SearchIndex(store).vectors({"look": 1}, ids) for ids in pairs.T)
    heirs = defaultdict(list)
    for old, new in pairs[np.vecdot(before, after) >= SAME_PICTURE].tolist():
        heirs[old].append(new)
    _hand_down(store, heirs)


def follow_pixels(store: Store) -> None:
    """Pass the names of pictures that have gone to any that have the same pixels."""
    with store.reading():
        if not labels.names(store) or not mapping.usable(SearchIndex(store)):
            return
        live, spoken_of = files.live(store), statements.pictures_spoken_of(store)
        if not len(gone := spoken_of[~live[spoken_of]]):
            return
        # Equal palettes propose the pairs, and the full descriptions decide.
        palettes = packed.read(store, field_array(APPEARANCE, "palette"))
    words = palettes.view(np.uint8).reshape(len(palettes), -1).view(np.uint64)
    digests = np.bitwise_xor.reduce(words, axis=1)
    candidates = np.flatnonzero(live & np.isin(digests, digests[gone]))
    proposed = np.union1d(candidates, gone[np.isin(digests[gone], digests[candidates])])

    def pass_on(some: np.ndarray) -> None:
        twins = defaultdict(list)
        ids = proposed[np.isin(digests[proposed], some)]
        for id, pixels in _pixels(store, ids).items():
            twins[pixels].append(id)
        heirs = {
            old: [id for id in group if live[id]]
            for group in twins.values()
            for old in group
            if not live[old]
        }
        _hand_down(store, {old: new for old, new in heirs.items() if new})

    store.write_in_turns(pass_on, np.unique(digests[proposed]), _AT_ONCE)


def relearn(store: Store, progress: Progress = quiet) -> None:
    """At the end of `index`, when keywords and vectors may have changed."""
    meanings.keep_up(store, progress)
    if labels.names(store):
        with store.writing():
            index = SearchIndex(store)
            if mapping.usable(index) and (training.learn(index) or neurons.is_poll_due(store)):
                neurons.tally(store)


def name_new_map(store: Store) -> None:
    """As part of the transaction that installs it."""
    if labels.names(store):
        if not training.is_stored(index := SearchIndex(store)):
            training.learn(index)
        neurons.tally(store)


def _pixels(store: Store, ids: np.ndarray) -> dict[int, bytes]:
    """What stands for the pixels of each."""
    found: dict[int, bytes] = defaultdict(bytes)
    for descriptor in (APPEARANCE, FINGERPRINT):
        for id, record in zip(*contents.read(store, descriptor, ids), strict=True):
            found[int(id)] += record.tobytes()
    return found


def _hand_down(store: Store, heirs: dict[int, list[int]]) -> None:
    """What became of the old one's keywords goes along too: a renaming, or a removal."""
    live, overruled = files.live(store), []
    for old, new in heirs.items():
        theirs = {row.key: row for row in stored_keywords.applied(store, np.array([old]))}
        own = [row for row in stored_keywords.applied(store, np.array(new)) if row.key in theirs]
        stored_keywords.take_back(store, own)
        overruled += [row.label_id for row in own if row.label_id]
        statements.hand_down(store, old, new, keep=live[old])
        stored_keywords.hand_down(store, old, new, keep=live[old])
    keywords.apply(store, np.array([id for new in heirs.values() for id in new], int))
    keywords.drop_if_unused(store, overruled)
