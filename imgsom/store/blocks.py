"""Arrays with a row for each content id, packed into blocks so that search reads them in bulk."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import delete, func, select

from imgsom.store.database import Store, among
from imgsom.store.schema import blocks

BLOCK_ROWS = 1024
PLACEMENTS = "placements"  # the kind that every content has, and so the one that sets the length


def read(store: Store, kind: str, dtype: np.dtype) -> np.ndarray:
    """The whole array, indexed by content id. Rows that were never written are zero."""

    def load() -> np.ndarray:
        last = store.value(select(func.max(blocks.c.number)).where(blocks.c.kind == PLACEMENTS))
        return _read_blocks(store, kind, dtype, np.arange(0 if last is None else last + 1))

    return store.cached(("blocks", kind), load)


def read_rows(store: Store, kind: str, dtype: np.dtype, ids: np.ndarray) -> np.ndarray:
    """The rows of some contents, without reading the blocks that hold none of them."""
    if (whole := store.peek(("blocks", kind))) is not None and ids.max(initial=0) < len(whole):
        return whole[ids]
    numbers, positions = _locate(ids)
    return _read_blocks(store, kind, dtype, numbers)[positions]


def write_rows(store: Store, kind: str, dtype: np.dtype, ids: np.ndarray, rows: np.ndarray) -> None:
    with store.writing():
        numbers, positions = _locate(ids)
        array = _read_blocks(store, kind, dtype, numbers)
        array[positions] = rows
        packed = [
            {"kind": kind, "number": number, "data": data.tobytes().rstrip(b"\0")}
            for number, data in zip(numbers.tolist(), _bytes_by_block(array, dtype), strict=True)
        ]
        store.upsert(blocks, packed)


def clear(store: Store, kinds: Iterable[str]) -> None:
    store.change(delete(blocks).where(among(blocks.c.kind, kinds)))


def _locate(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The blocks that hold `ids`, and each id's row when those blocks are laid end to end."""
    numbers, places = np.unique(ids // BLOCK_ROWS, return_inverse=True)
    return numbers, places * BLOCK_ROWS + ids % BLOCK_ROWS


def _read_blocks(store: Store, kind: str, dtype: np.dtype, numbers: np.ndarray) -> np.ndarray:
    array = np.zeros(len(numbers) * BLOCK_ROWS, dtype)
    raw = _bytes_by_block(array, dtype)
    query = select(blocks.c.number, blocks.c.data)
    query = query.where(blocks.c.kind == kind, among(blocks.c.number, numbers))
    with store.reading() as connection:
        for number, data in connection.execute(query):
            raw[numbers.searchsorted(number), : len(data)] = np.frombuffer(data, np.uint8)
    return array


def _bytes_by_block(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return array.reshape(-1).view(np.uint8).reshape(-1, BLOCK_ROWS * dtype.itemsize)
