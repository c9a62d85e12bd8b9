"""The packed numbers that search scans: each space's codes, the Generation5 vectors, palettes."""

import numpy as np

from imgsom.color import PALETTE_ENTRY
from imgsom.store import blocks, maps
from imgsom.store.database import Store

PALETTES = "palettes"
_FIXED_ROWS = {"generation5": np.dtype(("<f2", 296)), PALETTES: np.dtype((PALETTE_ENTRY, 16))}


def read(store: Store, kind: str) -> np.ndarray:
    return blocks.read(store, kind, _row(store, kind))


def rows(store: Store, ids: np.ndarray, kind: str) -> np.ndarray:
    return blocks.read_rows(store, kind, _row(store, kind), ids)


def write(store: Store, ids: np.ndarray, kind: str, values: np.ndarray) -> None:
    blocks.write_rows(store, kind, _row(store, kind), ids, values)


def erase(store: Store, ids: np.ndarray) -> None:
    for kind in (*_FIXED_ROWS, *_spaces(store)):
        write(store, ids, kind, np.zeros(len(ids), _row(store, kind)))


def clear_spaces(store: Store) -> None:
    blocks.clear(store, _spaces(store))


def _spaces(store: Store) -> list[str]:
    trained = maps.read(store)
    return list(trained.spaces) if trained else []


def _row(store: Store, kind: str) -> np.dtype:
    if kind in _FIXED_ROWS:
        return _FIXED_ROWS[kind]
    trained = maps.read(store)
    assert trained is not None
    return np.dtype((np.int8, trained.spaces[kind].projection.shape[1]))
