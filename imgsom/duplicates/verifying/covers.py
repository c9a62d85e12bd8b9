"""Telling a caption or a sticker from something that moved: it shows in one picture only."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.verifying.changes import Changes
from imgsom.duplicates.verifying.detail import plain_share

Box = tuple[slice, slice]

# In shares of the picture's height:
TOTAL_HEIGHT = 0.35
LINE_GAP = 0.08
OUTER_PART = 0.25

SHAPE = 2.5  # a line's length without its gaps over its height, at least
STROKES = 7
ONE_SIDED, ONE_INK = 0.85, 0.95
STRAY = 0.04  # a line with less of the changes than this is noise

PATCH_LEVELS, SURE_LEVELS = 10, 40  # a difference beyond noise, and beyond any change of saturation
STICKER_GAP = 0.15  # of the shorter side: where a sticker has the picture's own gray, it is unseen
# In shares of the picture. A smaller patch might be a bird or a passer-by.
SMALLEST_STICKER, MOST_COVERED = 0.06, 0.45
SOLID, NEAT = 0.6, 0.65  # how much of its outline a patch fills, and the outline of its box
DRAWN, MORE_DRAWN = 0.5, 0.25  # the share in two shades, and its lead over the other picture's
OUTLINED, NO_OUTLINE = 1.5, 30  # the ratio of the steps across an outline, and gray levels
UNCOVERED_AGREEMENT = 0.93


class Cover(NamedTuple):
    edit: str  # "captioned" or "covered"
    side: int  # which of the two pictures bears it
    elsewhere: np.ndarray  # broadcasts to a mask of the rest of the picture


def find_cover(changes: Changes, is_plain: bool) -> Cover | None:
    """The caption or the stickers that account for every change, if there are any."""
    if not changes.changed.any():
        return None
    return _find_caption(changes, is_plain) or _find_stickers(changes)


def _find_caption(changes: Changes, is_plain: bool) -> Cover | None:
    if (side := _drawn_by(changes)) is None:
        return None
    # In the middle of a plain ground, more text is more content, as on a slide.
    anywhere = not is_plain
    if (rows := _written_rows(changes.changed, anywhere)) is not None:
        return Cover("captioned", side, ~rows[:, None])
    if (columns := _written_rows(changes.changed.T, anywhere)) is not None:
        return Cover("captioned", side, ~columns)
    return None


def _drawn_by(changes: Changes) -> int | None:
    """Which picture holds the strokes. Two different texts, or a moved thing, show in both."""
    first, second = (detail[changes.changed] for detail in changes.details)
    strokes = abs(second - first) >= abs(second - first).max() / 2
    in_second = (abs(second) > abs(first))[strokes].mean()
    # Small print on a busy ground stands out less, but it is all lighter or all darker.
    lighter = (changes.difference[changes.changed][strokes] > 0).mean()
    if max(in_second, 1 - in_second) >= ONE_SIDED or max(lighter, 1 - lighter) >= ONE_INK:
        return round(in_second)
    return None


def _written_rows(changed: np.ndarray, anywhere: bool) -> np.ndarray | None:
    """A mask of the rows that hold lines of text, or None if the changes look like no text."""
    height, counts = len(changed), changed.sum(axis=1)
    written = np.zeros(height, bool)
    for line in _runs(counts, LINE_GAP * height):
        if counts[line].sum() < STRAY * counts.sum():
            continue
        if not _is_text(changed[line]):
            return None
        written[max(0, line.start - 3) : line.stop + 3] = True
    is_inner = abs(np.flatnonzero(written) / height - 0.5) < 0.5 - OUTER_PART
    if written.mean() > TOTAL_HEIGHT or (not anywhere and is_inner.any()):
        return None
    return written


def _is_text(strip: np.ndarray) -> bool:
    length = np.count_nonzero(strip.any(axis=0))
    strokes = (strip[:, 1:] > strip[:, :-1]).sum(axis=1).max()
    return bool(length >= SHAPE * len(strip) and strokes >= STROKES)


def _find_stickers(changes: Changes) -> Cover | None:
    differs = changes.changed | (abs(changes.difference) > SURE_LEVELS)
    elsewhere, sides = np.ones(differs.shape, bool), set()
    for box in _boxes(differs, round(STICKER_GAP * min(differs.shape))):
        sides.add(_pasted_on(changes, box))
        elsewhere[tuple(slice(max(0, span.start - 3), span.stop + 3) for span in box)] = False
    side = sides.pop() if len(sides) == 1 else None
    if side is None or elsewhere[changes.overlay.shared].mean() < 1 - MOST_COVERED:
        return None
    is_untouched = changes.agreement(elsewhere) >= UNCOVERED_AGREEMENT
    return Cover("covered", side, elsewhere) if is_untouched else None


def _pasted_on(changes: Changes, box: Box) -> int | None:
    """Which picture has a sticker here: a large, solid patch that is drawn, or else neatly cut.

    A thing that moved or changed its color looks much the same in both pictures.
    """
    grays = changes.overlay.first, changes.overlay.second
    patch = abs(changes.difference[box]) > PATCH_LEVELS
    inside = _between_ends(patch) | _between_ends(patch.T).T
    if patch.size < SMALLEST_STICKER * changes.changed.size or patch.sum() <= SOLID * inside.sum():
        return None
    steps = np.array([_outline_step(gray, patch, box) for gray in grays])
    plain = np.array([plain_share(gray[box][patch]) for gray in grays])
    if plain.max() >= DRAWN and np.ptp(plain) >= MORE_DRAWN:
        side = int(plain.argmax())
    elif steps.max() > OUTLINED * steps.min() and (inside.mean() >= NEAT or plain.min() >= DRAWN):
        side = int(steps.argmax())
    else:
        return None
    return side if steps[1 - side] <= NO_OUTLINE else None


def _outline_step(gray: np.ndarray, patch: np.ndarray, box: Box) -> float:
    """The typical step in gray across the outline of a patch."""
    steps = []
    for picture, mask, (down, across) in ((gray, patch, box), (gray.T, patch.T, box[::-1])):
        rows, last = np.flatnonzero(mask.any(axis=1)), picture.shape[1] - 1
        starts = across.start + mask[rows].argmax(axis=1)
        ends = across.stop - 1 - mask[rows, ::-1].argmax(axis=1)
        for outer, inner in ((starts - 2, starts + 2), (ends + 2, ends - 2)):
            outside, inside = picture[down.start + rows, np.clip([outer, inner], 0, last)]
            steps.append(abs(inside - outside)[(outer >= 0) & (outer <= last)])
    return float(np.median(np.r_[0, *steps]))


def _boxes(mask: np.ndarray, gap: int) -> Iterator[Box]:
    """The bounding boxes of the patches, which more than `gap` empty rows or columns part."""
    for band in _runs(mask.sum(axis=1), gap):
        for columns in _runs(mask[band].sum(axis=0), gap):
            rows = band.start + np.flatnonzero(mask[band, columns].any(axis=1))
            yield slice(rows[0], rows[-1] + 1), columns


def _runs(marks: np.ndarray, gap: float) -> list[slice]:
    spots = np.flatnonzero(marks)
    runs = np.split(spots, np.flatnonzero(np.diff(spots) > gap) + 1)
    return [slice(run[0], run[-1] + 1) for run in runs]


def _between_ends(mask: np.ndarray) -> np.ndarray:
    counts = mask.cumsum(axis=1)
    return mask | ((counts > 0) & (counts < counts[:, -1:]))
