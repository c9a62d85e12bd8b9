"""Arrays with a row for each content id, in checksummed blocks that queries read in bulk."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import bindparam, delete, func, select

from imgsom.store.database import Store, among, checksum, each, listed
from imgsom.store.schema import blocks, contents
from imgsom.system import batches

BLOCK_ROWS = 1024
_ROWS_A_READ = 64 * BLOCK_ROWS  # fresh memory for more would cost more than reading them
_KEPT_WHOLE = 2 * BLOCK_ROWS  # so few rows are read once, and not at each query

_CHECKSUMS = select(blocks.c.number, blocks.c.checksum).filter_by(kind=bindparam("kind"))
_BLOCKS = _CHECKSUMS.add_columns(blocks.c.data).where(among(blocks.c.number))


class Packed(NamedTuple):
    kind: str
    dtype: np.dtype
    optional: bool = False
    """Whether a block may be absent, and then reads as zeros. Otherwise that is damage."""


def length(store: Store) -> int:
    """The length of every array that is indexed by content id."""
    last = store.cached("last content", lambda: store.value(select(func.max(contents.c.id))))
    return 0 if last is None else (last // BLOCK_ROWS + 1) * BLOCK_ROWS


def as_mask(store: Store, ids: np.ndarray) -> np.ndarray:
    mask = np.zeros(length(store), bool)
    mask[ids] = True
    return mask


def checksums(store: Store, array: Packed) -> Mapping[int, int]:
    """By block number. Whatever is made from some blocks is good while their checksums stay."""
    kind = array.kind
    return store.cached(("checksums", kind), lambda: dict(store.tuples(_CHECKSUMS, kind=kind)))


def read(store: Store, array: Packed) -> np.ndarray:
    """The whole array. It is shared, so do not change it. Rows never written are zero."""
    with store.reading():
        numbers = np.arange(length(store) // BLOCK_ROWS)
        return store.kept(array, _version(store, array), lambda: read_blocks(store, array, numbers))


def rows(store: Store, array: Packed, ids: np.ndarray) -> np.ndarray:
    """The rows of some contents, without reading the blocks that hold none of them."""
    with store.reading():
        if store.has_kept(array, _version(store, array)) or length(store) <= _KEPT_WHOLE:
            return read(store, array)[ids]
        found, groups = np.empty(len(ids), array.dtype), ids // _ROWS_A_READ
        for group in np.flatnonzero(np.bincount(groups)):
            numbers, positions = _locate(ids[here := groups == group])
            found[here] = read_blocks(store, array, numbers)[positions]
        return found


def read_blocks(store: Store, array: Packed, numbers: np.ndarray) -> np.ndarray:
    """Some blocks end to end."""
    result = np.zeros(len(numbers) * BLOCK_ROWS, array.dtype)
    target, size = result.reshape(-1).view(np.uint8).data, BLOCK_ROWS * array.dtype.itemsize
    which = {"kind": array.kind, "among": listed(numbers)}
    places = {number: place * size for place, number in enumerate(numbers.tolist())}
    with store.reading() as connection, connection.execute(_BLOCKS, which) as found:
        for number, expected, data in iter(found.cursor.fetchone, None):
            if checksum(data) != expected:
                raise store.damaged(f"the packed array {array.kind!r}")
            start = places.pop(number)
            target[start : start + len(data)] = data
        if places and not array.optional and np.isin(gaps(store, array), list(places)).any():
            raise store.damaged(f"the packed array {array.kind!r}")
    return result


def write(store: Store, array: Packed, ids: np.ndarray, values: np.ndarray) -> None:
    with store.writing():
        numbers, positions = _locate(ids)
        changed = read_blocks(store, array._replace(optional=True), numbers)
        changed[positions] = values
        trimmed = (data.tobytes().rstrip(b"\0") for data in batches(changed, BLOCK_ROWS))
        numbered = zip(numbers.tolist(), trimmed, strict=True)
        store.upsert(blocks, [(array.kind, n, checksum(data), data) for n, data in numbered])


def has_block(store: Store, array: Packed, number: int) -> bool:
    which = blocks.c.kind == array.kind, blocks.c.number == number
    return store.value(select(blocks.c.number).where(*which)) is not None


def gaps(store: Store, array: Packed) -> np.ndarray:
    """The numbers of the blocks that have contents and were never written."""
    with store.reading():
        absent = set(range(length(store) // BLOCK_ROWS)) - checksums(store, array).keys()
        number = each(sorted(absent))
        inside = contents.c.id.between(number * BLOCK_ROWS, (number + 1) * BLOCK_ROWS - 1)
        return store.integers(select(number).where(select(contents.c.id).where(inside).exists()))


def ids_of(numbers: np.ndarray) -> np.ndarray:
    return (numbers[:, None] * BLOCK_ROWS + np.arange(BLOCK_ROWS)).ravel()


def kinds(store: Store) -> set[str]:
    return {kind for (kind,) in store.tuples(select(blocks.c.kind).distinct())}


def drop(store: Store, kind: str) -> None:
    which = blocks.c.kind == kind

    def drop_some(numbers: np.ndarray) -> None:
        store.change(delete(blocks).where(which, among(blocks.c.number, numbers)))

    store.write_in_turns(drop_some, store.integers(select(blocks.c.number).where(which)), 64)


def _version(store: Store, array: Packed) -> tuple[int, Mapping[int, int]]:
    return length(store), checksums(store, array)


def _locate(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The blocks that hold `ids`, and each id's row when those blocks are laid end to end."""
    is_used = np.bincount(ids // BLOCK_ROWS) > 0
    places = np.cumsum(is_used) - 1
    return np.flatnonzero(is_used), places[ids // BLOCK_ROWS] * BLOCK_ROWS + ids % BLOCK_ROWS
