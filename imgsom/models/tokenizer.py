"""Byte-pair encoding as SentencePiece does it, from tables that load in milliseconds.

A `tokenizer.json` takes longer to parse than a query may, so it is turned into sorted arrays once.
"""

import json
from pathlib import Path

import numpy as np

_SPACE = "\N{LOWER ONE EIGHTH BLOCK}"
_ID_BITS = 32


def compact_tokenizer(source: Path, target: Path) -> None:
    model = json.loads(source.read_bytes())["model"]
    ids, merges = model["vocab"], model["merges"]
    pairs = np.array([ids[left] << _ID_BITS | ids[right] for left, right in merges], np.int64)
    merged = np.array([ids[left + right] for left, right in merges], np.int32)
    ranks = np.argsort(pairs).astype(np.int32)
    letters = sorted(token for token in ids if len(token) == 1)
    np.savez(
        target,
        pairs=pairs[ranks],
        ranks=ranks,
        merged=merged,
        letters=np.array(list(map(ord, letters)), np.int32),
        letter_ids=np.array([ids[letter] for letter in letters], np.int32),
        byte_ids=[ids.get(f"<0x{byte:02X}>", ids[model["unk_token"]]) for byte in range(256)],
    )


class Tokenizer:
    """Text stays text: "<eos>" is spelled out, and never taken for the token of that name."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as tables:
            self._pairs, self._ranks = tables["pairs"], tables["ranks"]
            self._merged, self._byte_ids = tables["merged"], tables["byte_ids"]
            self._letters, self._letter_ids = tables["letters"], tables["letter_ids"]

    def encode(self, text: str) -> list[int]:
        """Time grows with the square of the length, which suits a sentence or two."""
        tokens = [token for letter in text.replace(" ", _SPACE) for token in self._spell(letter)]
        unknown = len(self._merged)
        while len(tokens) > 1:
            ids = np.array(tokens, np.int64)
            ranks = _look_up(ids[:-1] << _ID_BITS | ids[1:], self._pairs, self._ranks, unknown)
            first = int(ranks.argmin())
            if ranks[first] == unknown:
                break
            tokens[first : first + 2] = [int(self._merged[ranks[first]])]
        return tokens

    def _spell(self, letter: str) -> list[int]:
        """The letter's own token, or else those of its bytes."""
        token = int(_look_up(np.array(ord(letter), np.int32), self._letters, self._letter_ids, -1))
        if token >= 0:
            return [token]
        return self._byte_ids[list(letter.encode(errors="replace"))].tolist()


def _look_up(wanted: np.ndarray, keys: np.ndarray, values: np.ndarray, default: int) -> np.ndarray:
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], default)
