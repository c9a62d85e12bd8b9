"""Telling a caption from something that moved: it is a low line of strokes in one picture only."""

from typing import NamedTuple

import numpy as np

from imgsom.duplicates.changes import Changes

# In shares of the picture's height:
TOTAL_HEIGHT = 0.35
LINE_GAP = 0.08
OUTER_PART = 0.25

SHAPE = 2.5  # a line's length without its gaps over its height, at least
STROKES = 7
ONE_SIDED, ONE_INK = 0.85, 0.95
STRAY = 0.04  # a line with less of the changes than this is noise
SMOOTH_LEVELS, SMOOTH_SHARE = 1.5, 0.75


class Caption(NamedTuple):
    side: int  # which of the two pictures bears it
    elsewhere: np.ndarray  # broadcasts to a mask of the rest of the picture


def find_caption(changes: Changes, is_plain: bool) -> Caption | None:
    """The caption that accounts for every change, if there is one."""
    if not changes.changed.any():
        return None
    if (side := _drawn_by(changes)) is None:
        return None
    # In the middle of a smooth ground, more text is more content, as on a slide.
    is_smooth = (abs(changes.details[1 - side]) < SMOOTH_LEVELS).mean() > SMOOTH_SHARE
    anywhere = not (is_plain or is_smooth)
    if (rows := _written_rows(changes.changed, anywhere)) is not None:
        return Caption(side, ~rows[:, None])
    if (columns := _written_rows(changes.changed.T, anywhere)) is not None:
        return Caption(side, ~columns)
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
    rows = np.flatnonzero(counts)
    written = np.zeros(height, bool)
    for line in np.split(rows, np.flatnonzero(np.diff(rows) > LINE_GAP * height) + 1):
        if counts[line].sum() < STRAY * counts.sum():
            continue
        if not _is_text(changed[line[0] : line[-1] + 1]):
            return None
        written[max(0, line[0] - 3) : line[-1] + 4] = True
    is_inner = abs(np.flatnonzero(written) / height - 0.5) < 0.5 - OUTER_PART
    if written.mean() > TOTAL_HEIGHT or (not anywhere and is_inner.any()):
        return None
    return written


def _is_text(strip: np.ndarray) -> bool:
    length = np.count_nonzero(strip.any(axis=0))
    strokes = (strip[:, 1:] > strip[:, :-1]).sum(axis=1).max()
    return bool(length >= SHAPE * len(strip) and strokes >= STROKES)
