"""What `search` chooses by besides likeness: colors, flaws, and variety.

Scores are by content id, and −∞ for a picture that is no result.
"""

import logging
from collections.abc import Sequence
from itertools import islice

import numpy as np

from imgsom import mapping
from imgsom.descriptors import APPEARANCE, APPRAISAL, FINGERPRINT, FLAWS
from imgsom.errors import UsageError
from imgsom.names.colors import taught_names
from imgsom.palettes.matching import ColorQuery
from imgsom.palettes.wishes import parse_wishes
from imgsom.search.diverse import Picks, covering_order
from imgsom.search.fitting import sample
from imgsom.search.spaces import field_array
from imgsom.store import contents, files, packed
from imgsom.store.database import Store
from imgsom.text import plural

PALETTES = field_array(APPEARANCE, "palette")
# An upgraded index has neither until its next `index`.
FOREGROUNDS = field_array(APPRAISAL, "foreground")._replace(optional=True)
SEVERITIES = field_array(APPRAISAL, "flaws")._replace(optional=True)

MOST_DIVERSE = 10_000
CANDIDATES, CANDIDATES_A_PICK = 8192, 3  # of a larger selection, drawn at random

_THUMBNAIL_SIDE = 32
_THUMBNAILS_AT_ONCE = 256

log = logging.getLogger(__name__)


def color_scores(
    store: Store, color: Sequence[str], not_color: Sequence[str], mask: np.ndarray, k: int | None
) -> np.ndarray:
    """Only the `k` best are sure to be scored."""
    taught = taught_names(store)
    wanted, unwanted = parse_wishes(color, taught), parse_wishes(not_color, taught)
    query, scores = ColorQuery(wanted, unwanted), np.zeros(len(mask), np.float32)
    # A lone color asks for things of that color. Shares and schemes are of the whole picture.
    if len(wanted) == 1 and not wanted[0].share and not unwanted:
        measured = _is_measured(store)
        scores += query.scores(packed.read(store, FOREGROUNDS), k, mask & measured)
        mask = mask & ~measured
    if mask.any():
        scores += query.scores(packed.read(store, PALETTES), k, mask)
    return np.where(scores > 0, scores, -np.inf)


def flaw_scores(store: Store, flaws: Sequence[str], mask: np.ndarray) -> np.ndarray:
    """The severity of the worst of these flaws, for the pictures that have one."""
    for flaw in flaws:
        if flaw not in FLAWS:
            raise UsageError(f"There is no flaw {flaw[:40]!r}. Use {', '.join(FLAWS)}.")
    if count := files.counts(store)[mask & ~_is_measured(store)].sum():
        what = plural(int(count), "picture")
        log.info(f"Flaws have not been measured yet in {what}. To do so: imgsom index")
    severities = packed.read(store, SEVERITIES)
    worst = np.max([severities[:, FLAWS.index(flaw)].astype(np.float32) for flaw in flaws], axis=0)
    return np.where(mask & (worst > 1), worst, -np.inf)


def flawless(store: Store, mask: np.ndarray) -> np.ndarray:
    return mask & (flaw_scores(store, FLAWS, mask) < 0)


def diverse(store: Store, candidates: np.ndarray, k: int) -> np.ndarray:
    """Up to `k` of these contents that cover them all, the most telling first.

    A large pick takes seconds to work out, so do not call this within a read.
    """
    if k > MOST_DIVERSE:
        raise UsageError(f"--diverse picks up to {MOST_DIVERSE:,} pictures, not {k:,}.")
    ids = sample(np.sort(candidates), max(CANDIDATES, CANDIDATES_A_PICK * k))
    with store.reading():
        index = mapping.current(store)[0]
        vectors = index.vectors(index.measure(None)[1], ids)
    order, picks, chosen = covering_order(vectors, k), Picks(k, vectors.shape[1]), list[int]()
    while rows := list(islice(order, min(k - len(chosen), _THUMBNAILS_AT_ONCE))):
        found, prints = contents.read(store, FINGERPRINT, ids[rows])
        thumbnails = prints[:, : _THUMBNAIL_SIDE**2].reshape(-1, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
        by_id = dict(zip(found.tolist(), thumbnails, strict=True))
        chosen += [r for r in rows if ids[r] in by_id and picks.take(vectors[r], by_id[ids[r]])]
    return ids[chosen]


def _is_measured(store: Store) -> np.ndarray:
    return store.cached("measured", lambda: packed.read(store, SEVERITIES)[:, 0] > 0)
