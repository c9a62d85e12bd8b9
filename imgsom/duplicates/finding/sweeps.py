"""The sweeps. Each files a few windows of every picture, and searches with many.

Any crop, tilt or inset lies close enough to one of those for their hashes to agree.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.finding.windows import Span, Windows

STEP = 0.095  # between windows, in their own length
EDGE = 0.28


class Sweep(NamedTuple):
    filed: Windows
    queries: Windows
    partners: int  # the most pictures that one picture may propose
    least_likeness: float  # of two hashes
    least_correlation: float  # of two windows, once they are aligned
    probes: int = 20  # the buckets that a window looks into
    may_move: bool = True  # whether aligning two windows tells where the rest of the picture lies
    may_jut_out: bool = False  # with empty corners or another photo, and still be a copy
    least_tallness: float = 0.0  # height over width, of the pictures that search


def _sliding(*lengths: float) -> list[Span]:
    return [
        (start, start + length)
        for length in lengths
        for start in np.linspace(0, 1 - length, ceil((1 - length) / (STEP * length)) + 1)
    ]


def _centered(*lengths: float) -> list[Span]:
    return [(0.5 - length / 2, 0.5 + length / 2) for length in lengths]


_WHOLE, _BOTH_WAYS = [(0.0, 1.0)], [(0.0, 1.0), (1.0, 0.0)]
_EDGES = [(0.0, EDGE), (1 - EDGE, 1.0)]
_WHOLE_AND_EDGES = Windows([(_WHOLE + _EDGES, _WHOLE), (_WHOLE, _EDGES)])
_SHALLOW = _sliding(1, 0.86, 0.73)
_HALVES, _CUT_TO_FIT = [(0.0, 0.5), (0.5, 1.0)], _centered(*0.89 ** np.arange(1, 9))
_DEEP = 0.62, 0.52, 0.44

# The whole picture and its common crops, in all eight orientations.
COMMON = Sweep(
    Windows([(_BOTH_WAYS, _BOTH_WAYS)], angles=(0, 90)),
    Windows([(_SHALLOW, _SHALLOW)]),
    partners=4,
    least_likeness=0.62,
    least_correlation=0.72,
    probes=48,
)
# Deep crops, and the strips that a picture fills in a collage.
INSETS = Sweep(
    Windows([(_WHOLE, _BOTH_WAYS)]),
    Windows(
        [
            (_sliding(0.73), _sliding(0.62)),
            (_sliding(0.62), _sliding(0.73, 0.62, 0.52)),
            (_sliding(0.52), _sliding(*_DEEP)),
            (_sliding(0.44), _sliding(0.52, 0.44)),
            (_sliding(*_DEEP, 0.37), _WHOLE),
            (_WHOLE, _sliding(*_DEEP, 0.37, 0.31)),
        ]
    ),
    partners=3,
    least_likeness=0.63,
    least_correlation=0.89,
)
# A picture anywhere on a phone's screen, in a post or a chat.
SCREENS = Sweep(
    Windows([(_WHOLE, _WHOLE)]),
    Windows(
        [
            (_sliding(0.73, *_DEEP, 0.37, 0.31, 0.26, 0.22), _centered(1, 0.92, 0.83)),
            (_sliding(*_DEEP, 0.37, 0.31, 0.26, 0.22), _sliding(0.88, 0.75, 0.64)),
        ]
    ),
    partners=8,
    least_likeness=0.62,
    least_correlation=0.89,
    least_tallness=1.6,
)
# One half of a collage, which shows the middle of a picture that was cut to fit.
PANELS = Sweep(
    Windows([(_WHOLE, _HALVES), (_HALVES, _WHOLE)]),
    Windows([(_WHOLE, _CUT_TO_FIT), (_CUT_TO_FIT, _WHOLE)]),
    partners=1,
    least_likeness=0.72,
    least_correlation=0.95,
    may_jut_out=True,
)
# Turns about the middle by any angle, whether the canvas grew or the corners were cut away.
TILTS = Sweep(
    Windows([(_BOTH_WAYS, _BOTH_WAYS)], angles=(0, 90), in_middle=True),
    Windows(
        [(span, span) for step in range(7) for span in [_centered(0.87**step)]],
        angles=range(9, 90, 9),
        in_middle=True,
    ),
    partners=2,
    least_likeness=0.69,
    least_correlation=0.9,
    may_jut_out=True,
)
# Nothing has moved. Whatever was laid over a picture leaves the strip along one edge as it was.
IN_PLACE = Sweep(
    _WHOLE_AND_EDGES,
    _WHOLE_AND_EDGES,
    partners=3,
    least_likeness=0.7,
    least_correlation=0.9,
    may_move=False,
)

SWEEPS = COMMON, INSETS, SCREENS, PANELS, TILTS, IN_PLACE
