"""How well stored palettes meet a wish for colors, found by moving shares, with NumPy alone.

Each wished share is filled from the picture's most alike colors, and no part of the picture is
used twice. That is too slow for a million palettes, so two bounds first drop those that
cannot beat the best so far. The best come out exactly as they would without them.

Arrays have a column for each picture, so that sums over the 16 colors run along whole rows.
"""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from imgsom.color import FULL_SHARE, PALETTE_ENTRY, likeness, to_oklab
from imgsom.errors import UsageError
from imgsom.palettes.wishes import ColorWish
from imgsom.system import batches, pipelined, usable_cores

LEVELS = 64  # a channel, in the tables that a query looks colors up in
FIRST_WINDOW = 1024  # pictures. Windows double, and each raises the score to beat for the next.
BATCH = 8192  # pictures whose temporary arrays stay in the processor's cache
LEAST_A_CORE = 200_000  # pictures
SCREENED = 8  # wishes, a byte each, that one look-up serves

ROUNDING = 0.005  # by which each of some pasted shares may be too large
SMALLEST_OPEN_SHARE = 0.02  # for a color without a share, when the others leave less
# A color is absent below this part of its share, or with no share, of the picture. Area counts
# by likeness squared: a small accent must be right, and a roughly right color large.
LEAST_PART, LEAST_ACCENT = 0.003, 0.0005
SHARED_WORTH = 0.05  # of a color that is there, but that other wishes have used up
EXCESS_COST = 0.6  # of the score, were the whole picture a surplus of the wished colors
TOLERATED_SHARE = 0.02  # of an unwanted color, unless its wish names another
UNWANTED_LIKENESS = 0.25  # from here up, a shade counts in full as the unwanted color

# Red, green and blue as the low bytes of one number, which is read far faster than three.
_PACKED_ENTRY = np.dtype({"names": ["rgb"], "formats": ["<u4"], "itemsize": PALETTE_ENTRY.itemsize})


class ColorQuery:
    """Some wanted and unwanted colors. Those without a share divide what the others leave."""

    def __init__(self, wanted: Sequence[ColorWish], unwanted: Sequence[ColorWish] = ()) -> None:
        stated = [wish.share for wish in wanted if wish.share]
        if sum(stated) > 1 + ROUNDING * len(stated):
            raise UsageError(
                f"The colors' shares add up to {sum(stated):.0%}. Keep them within 100%."
            )
        rest = max((1 - sum(stated)) / max(len(wanted) - len(stated), 1), SMALLEST_OPEN_SHARE)
        wanted = sorted(wanted, key=lambda wish: -(wish.share or rest))
        self._shares = np.array([wish.share or rest for wish in wanted], np.float32)[:, None]
        self._least = [LEAST_PART * wish.share if wish.share else LEAST_ACCENT for wish in wanted]
        # By roots, so that a small accent matters though less than a large field.
        self._weights = np.sqrt(self._shares) / np.sqrt(self._shares).sum()
        self._tables = [_table(wish) for wish in wanted]
        self._unwanted = [
            np.minimum(_table(wish) / UNWANTED_LIKENESS, 1) / (wish.share or TOLERATED_SHARE)
            for wish in unwanted
        ]

    def scores(
        self, palettes: np.ndarray, k: int | None = None, allowed: np.ndarray | None = None
    ) -> np.ndarray:
        """For palettes (n, 16) PALETTE_ENTRY, (n,) float32 up to 1. A picture scores 0 if it
        lacks a wanted color or has too much of an unwanted one, and may if `k` others beat it.

        `allowed` (n,) bool leaves the other pictures at 0.
        """
        scores = np.zeros(len(palettes), np.float32)
        ids = np.arange(len(palettes)) if allowed is None else np.flatnonzero(allowed)
        parts = np.array_split(ids, min(usable_cores(), len(ids) // LEAST_A_CORE + 1))
        pipelined(partial(self._fill, scores, palettes, part, k) for part in parts)
        return np.sqrt(scores.clip(max=1))  # the root keeps an accent from reading as 0.00

    def _fill(
        self, scores: np.ndarray, palettes: np.ndarray, ids: np.ndarray, k: int | None
    ) -> None:
        best, to_beat, start = scores[:0], 0.0, 0
        while start < len(ids):
            window = ids[start : 2 * start + FIRST_WINDOW]
            start += len(window)
            if len(self._tables) > 1:
                ceilings = [self._ceilings(palettes.take(p, 0)) for p in batches(window, BATCH)]
                window = window[np.concatenate(ceilings) > to_beat]
            for batch in batches(window, BATCH):
                scores[batch] = found = self._scores(palettes.take(batch, 0), to_beat)
                if k:
                    best = np.sort(np.concatenate([best, found[found > 0]]))[-k:]
                    to_beat = best[0] if len(best) == k else 0.0

    def _ceilings(self, palettes: np.ndarray) -> np.ndarray:
        """The scores if each wish got all of its share from the picture's most alike color."""
        likes = self._screen.take(_cells(palettes), axis=0).max(axis=0)
        logarithms = np.log((likes.astype(np.float32) + 1e-20) / 255)
        weights = self._weights[:SCREENED, 0]
        return np.exp(logarithms[:, : len(weights)] @ weights)

    @cached_property
    def _screen(self) -> np.ndarray:
        screen = np.zeros((LEVELS**3, SCREENED), np.uint8)
        for wish, table in enumerate(self._tables[:SCREENED]):
            screen[:, wish] = np.ceil(255 * table)
        return screen

    def _scores(self, palettes: np.ndarray, to_beat: float) -> np.ndarray:
        cells, shares = _cells(palettes), palettes["share"].T.copy() * np.float32(1 / FULL_SHARE)
        factors = self._avoidance(cells, shares)
        scores = np.zeros_like(factors)
        left = self._promising(cells, shares, factors, to_beat)
        if len(left):
            scores[left] = factors[left] * self._fit(cells.take(left, 1), shares.take(left, 1))
        return scores

    def _avoidance(self, cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """1 with none of the unwanted colors, a half with all that is tolerated, and then 0."""
        factors = np.ones(cells.shape[1], np.float32)
        for table in self._unwanted:
            used = np.einsum("ij,ij->j", table.take(cells), shares)
            factors *= np.where(used <= 1, 1 - used / 2, 0)
        return factors

    def _promising(
        self, cells: np.ndarray, shares: np.ndarray, factors: np.ndarray, to_beat: float
    ) -> np.ndarray:
        """The columns that could score above `to_beat`, had each wish the picture to itself."""
        columns, bounds = np.arange(cells.shape[1]), factors
        surplus = np.zeros_like(bounds)
        for table, share, weight in zip(self._tables, self._shares, self._weights, strict=True):
            likes = table.take(cells)
            covered = np.einsum("ij,ij->j", likes, shares)
            bounds = bounds * np.minimum(covered / share, likes.max(axis=0)) ** weight
            surplus = np.maximum(surplus, covered - self._shares.sum())
            kept = np.flatnonzero(bounds * (1 - EXCESS_COST * surplus) > to_beat)
            cells, shares = cells.take(kept, 1), shares.take(kept, 1)
            columns, bounds, surplus = columns[kept], bounds[kept], surplus[kept]
        return columns

    def _fit(self, cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The weighted geometric mean of how well each wish is filled, less for a surplus."""
        if not self._tables:
            return np.ones(cells.shape[1], np.float32)
        likes = np.stack([table.take(cells) for table in self._tables])
        filled, unused = move_shares(likes, self._shares, shares)
        surplus = np.einsum("ij,ij->j", likes.max(axis=0), unused)
        has_all = (np.einsum("wij,ij->jw", likes * likes, shares) >= self._least).all(axis=1)
        covered = np.minimum(np.einsum("wij,ij->wj", likes, shares), self._shares)
        parts = np.maximum(filled, SHARED_WORTH * covered) / self._shares
        return (parts**self._weights).prod(axis=0) * (1 - EXCESS_COST * surplus) * has_all


def move_shares(
    likes: np.ndarray, wished: np.ndarray, offered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy transport in each of n pictures: the most alike pair of wish and color moves first.

    `likes` is (wishes, colors, n), `wished` (wishes, 1) and `offered` (colors, n). Returns what
    each wish got, weighted by likeness, and what is left of `offered`.
    """
    wishes, colors, count = likes.shape
    open_pairs = likes.transpose(2, 0, 1).copy()
    needed, unused = wished.repeat(count, axis=1), offered.copy()
    filled, pictures = np.zeros_like(needed), np.arange(count)
    for _ in range(wishes + colors - 1):  # each move uses up a wish or a color
        wish, color = np.divmod(open_pairs.reshape(count, -1).argmax(axis=1), colors)
        like = open_pairs[pictures, wish, color]
        if not like.any():
            break
        need, offer = needed[wish, pictures], unused[color, pictures]
        moved = np.minimum(need, offer) * (like > 0)
        filled[wish, pictures] += moved * like
        needed[wish, pictures], unused[color, pictures] = need - moved, offer - moved
        is_met = need <= offer
        open_pairs[pictures[is_met], wish[is_met]] = 0
        open_pairs[pictures[~is_met], :, color[~is_met]] = 0
    return filled, unused


@lru_cache(16)  # a search is asked again for each page of its results
def _table(wish: ColorWish) -> np.ndarray:
    """For each cell of the RGB cube, how much its color counts toward `wish`."""
    return likeness(_cell_colors(), wish.rgb, wish.family)


@cache
def _cell_colors() -> np.ndarray:
    """Oklab (3, cells). The levels reach both ends, so that pure colors match exactly."""
    levels = np.rint(np.linspace(0, 255, LEVELS)).astype(np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1)
    return np.ascontiguousarray(to_oklab(cube.reshape(-1, 3)).T)


def _cells(palettes: np.ndarray) -> np.ndarray:
    """The cell of each color: the top six bits of its red, green and blue."""
    packed = palettes.view(_PACKED_ENTRY)["rgb"].T.copy()
    cells = (packed & 0xFC) << 10
    cells |= (packed & 0xFC00) >> 4
    cells |= (packed & 0xFC0000) >> 18
    return cells.astype(np.intp)
