"""Fitting the predictor to examples, as plain arrays."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from imgsom.features.blocks import lengths, unit
from imgsom.names.predictor import VERY_LIKE, Predictor, rivalry
from imgsom.store.statements import FACTS, NAMELESS, Kind

# By how many pictures a name was taught (1, 2, 3, more): the least cosine for a guess.
REACH = np.array([VERY_LIKE, 0.45, 0.25, 0.15], np.float32)
# Nor does a name reach further than this many times its own pictures' distance from their anchors.
SPREADS = 5
# And a guess needs this part of their cosine to them; half of that with this many pictures.
TYPICAL_SHARE, HALF_KNOWN = 0.6, 10
# By how many times it was taught (1, 2, more), the same for a sure guess. A neuron counts once,
# since one answer about many pictures may be wrong for half of them.
SURE_REACH = np.array([0.9, 0.75, 0.6], np.float32)
SURE_REACH_BY_LOOK = 0.72  # with no model, unrelated pictures often come nearer than the last
COVERED = 0.6  # the cosine to an anchor from which a region of the library counts as named
# A name's meaning counts as one more example if its pictures' mean has this cosine to it. That of
# "dog" does, and that of "Rex" or "2019" does not.
MEANT = 0.3
FACTS_PER_ANCHOR = 12
MOST_ANCHORS = 24  # for the facts of one name
# A small library fits its own regions too well to show what an ordinary photo leaves unexplained.
LEAST_FENCE = 1.5
PICTURES_PER_REGION = 10
MOST_REGIONS = 128

SHRINKAGE = 0.25  # of the scatter within names, toward the same in every direction
RELABELINGS = 4
RELABELING_WORK = 3_000_000  # examples times names, in all rounds: it keeps saving a name quick
AVERAGED = 128  # pictures, at least, behind the mean of a name that has as many
# A lesson or cluster gets a node of its own if its name's mean wins no more of it than this.
LEAST_WON = 0.5
LEAST_KEPT = 0.6  # of a name's examples, when lessons are relabeled

# Before any picture is seen, the spread within a name is taken to be this, with this weight.
_USUAL_SPREAD, _PRIOR_PICTURES = 0.5, 4
# The degrees of freedom at which the scatter is half believed. With few, a stray hides in its own.
_FULL_SCATTER = 200
_LLOYD_STEPS = 5


class Examples(NamedTuple):
    """Pictures with a name, a row for each pair."""

    pictures: np.ndarray
    labels: np.ndarray
    kinds: np.ndarray
    lessons: np.ndarray
    """Tells one name's lessons apart; 0 for a fact."""
    counts: np.ndarray
    """How many pictures each stands for, since they are a sample."""
    vectors: np.ndarray

    def take(self, which: np.ndarray) -> "Examples":
        return Examples(*(column[which] for column in self))


class Background(NamedTuple):
    """The library as a whole, named or not."""

    regions: np.ndarray
    """The mean directions of its parts."""
    fence: np.ndarray
    """One number: hardly any of its pictures has more that its region leaves unexplained."""


class Discriminant(NamedTuple):
    means: np.ndarray
    counts: np.ndarray
    precision: np.ndarray
    """Scaled so that a picture's squared distance from its name's mean is about 1."""

    def nodes(self, points: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Weights and biases whose scores are, but for a constant, minus the squared distances.

        Without `points` they are for the means, less the distance that is due to their own noise.
        """
        centers = self.means if points is None else points
        weights = 2 * centers @ self.precision
        biases = -np.einsum("ij,ij->i", weights, centers) / 2
        return weights, (biases + 1 / self.counts if points is None else biases).astype(np.float32)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        weights, biases = self.nodes()
        return vectors @ weights.T + biases


def fit(
    examples: Examples,
    library: Background,
    meanings: Mapping[int, np.ndarray] | None = None,
    has_model: bool = True,
) -> Predictor:
    """There must be an example. `meanings` are unit vectors for some of the labels."""
    examples = _with_meanings(examples, meanings or {})
    labels, names = np.unique(examples.labels, return_inverse=True)
    sizes = np.rint(np.bincount(names, examples.counts)).astype(int)
    kinds = _main_kinds(examples, names, sizes)
    kinds[labels == NAMELESS] = FACTS | Kind.LESSON  # having no name is a rival of every name
    contest = rivalry(kinds, sizes) | np.eye(len(labels), dtype=bool)
    standing = ~_corrected(examples, names, contest)
    examples, names = examples.take(standing), names[standing]
    vectors, is_lesson = examples.vectors, examples.kinds == Kind.LESSON

    groups = _groups(examples, names)
    group_means, group_names = means_of(vectors, groups), _of_groups(names, groups)
    several = np.bincount(group_names)[group_names] > 1
    discriminant, winners = _denoised(examples, names, groups, several[groups], contest)
    overruled = _share(winners == names, groups) <= LEAST_WON
    corrections = (winners != names) & (examples.kinds == Kind.GIVEN)
    extra = discriminant.nodes(np.concatenate([group_means[overruled], vectors[corrections]]))
    weights, biases = map(np.concatenate, zip(discriminant.nodes(), extra, strict=True))
    nodes, node_starts = _by_name(len(labels), group_names[overruled], names[corrections])

    anchors = unit(np.concatenate([means_of(vectors, names), group_means[several]]))
    order, anchor_starts = _by_name(len(labels), group_names[several])
    times = np.bincount(
        names, np.where(is_lesson, 1 / np.bincount(groups)[groups], examples.counts > 0)
    )
    sure_reach = SURE_REACH[np.minimum(np.rint(times).astype(int), len(SURE_REACH)) - 1]
    return Predictor(
        labels=labels,
        sizes=sizes,
        kinds=kinds,
        reach=_reach(group_means, np.bincount(groups), group_names),
        sure_reach=sure_reach if has_model else sure_reach.clip(SURE_REACH_BY_LOOK),
        weights=weights[nodes],
        biases=biases[nodes],
        node_starts=node_starts,
        anchors=anchors[order],
        anchor_starts=anchor_starts,
        regions=library.regions[(library.regions @ anchors.T).max(axis=1) < COVERED],
        fence=library.fence,
    )


def survey(sample: np.ndarray, norms: np.ndarray | None = None) -> Background:
    """From a sample of a library's vectors, and their `norms` as in `Predictor.guess`."""
    count, fence = min(len(sample) // PICTURES_PER_REGION, MOST_REGIONS), np.inf
    regions = unit(means_of(sample, _cluster(sample, count))) if count else sample[:0]
    if count and norms is not None and (known := norms[:, 1] > 0).any():
        inside, whole = norms[known].T
        explained = inside * (sample[known] @ regions.T).max(axis=1).clip(0)
        lower, upper = np.quantile(np.sqrt((whole**2 - explained**2).clip(0)), [0.25, 0.75])
        fence = max(upper + 3 * (upper - lower), LEAST_FENCE)  # Tukey's, for the far out
    return Background(regions, np.array(fence))


def fit_discriminant(
    vectors: np.ndarray, names: np.ndarray, counts: np.ndarray | None = None
) -> Discriminant:
    """`names` count from 0, and leave none out. `counts` are as in `Examples`."""
    means, dimensions = means_of(vectors, names), vectors.shape[1]
    within, freedom = vectors - means[names], len(vectors) - len(means)
    even = np.eye(dimensions, dtype=np.float32) / dimensions
    scatter = within.T @ within + _PRIOR_PICTURES * _USUAL_SPREAD * even
    scatter /= freedom + _PRIOR_PICTURES
    shrinkage = max(SHRINKAGE, _FULL_SCATTER / (_FULL_SCATTER + freedom))
    precision = np.linalg.inv((1 - shrinkage) * scatter + shrinkage * scatter.trace() * even)
    averaged = np.maximum(np.bincount(names), np.bincount(names, counts).clip(max=AVERAGED))
    return Discriminant(means, averaged, precision / np.vdot(precision, scatter))


def _with_meanings(examples: Examples, meanings: Mapping[int, np.ndarray]) -> Examples:
    """Each goes with its name's first example, and stands for no picture."""
    firsts, vectors = [], []
    for label, meaning in meanings.items():
        rows = np.flatnonzero(examples.labels == label)
        if unit(examples.vectors[rows].sum(axis=0)) @ meaning >= MEANT:
            firsts.append(rows[0])
            vectors.append(meaning)
    if not firsts:
        return examples
    none = np.zeros(len(firsts), int)
    added = examples.take(np.array(firsts))._replace(
        pictures=none, counts=none, vectors=np.stack(vectors)
    )
    return Examples(*map(np.concatenate, zip(examples, added, strict=True)))


def _reach(means: np.ndarray, sizes: np.ndarray, names: np.ndarray) -> np.ndarray:
    """From the mean, the size and the name of each group."""
    pictures, groups = np.bincount(names, sizes), np.bincount(names)
    # The length of a mean is the mean cosine to it. A further picture would lie a little further.
    spreads = np.bincount(names, sizes * (1 - lengths(means))) / (pictures - groups).clip(1)
    spreads *= 1 + groups / pictures
    least = REACH[np.minimum(pictures, len(REACH)).astype(int) - 1]
    least = np.maximum(least, TYPICAL_SHARE * (1 - spreads) * pictures / (pictures + HALF_KNOWN))
    return np.clip(1 - SPREADS * spreads, least, VERY_LIKE).astype(np.float32)


def _main_kinds(examples: Examples, names: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A few corrections do not make a neuron's name one that is given to single pictures."""
    kinds = np.zeros(len(sizes), np.uint8)
    np.bitwise_or.at(kinds, names, examples.kinds.astype(np.uint8))
    given = np.bincount(names, examples.counts * (examples.kinds == Kind.GIVEN))
    kinds[2 * given < sizes] &= ~np.uint8(Kind.GIVEN)
    return kinds


def _corrected(examples: Examples, names: np.ndarray, contest: np.ndarray) -> np.ndarray:
    """The examples from lessons that a fact about the same picture repeats or contradicts.

    A name keeps those that are all it has.
    """
    is_lesson = examples.kinds == Kind.LESSON
    shared = np.isin(examples.pictures, examples.pictures[is_lesson]) & (examples.counts > 0)
    facts: dict[int, list[int]] = {}
    for row in np.flatnonzero(shared & ~is_lesson):
        facts.setdefault(examples.pictures[row], []).append(names[row])
    corrected = np.zeros(len(names), bool)
    for row in np.flatnonzero(is_lesson & np.isin(examples.pictures, list(facts))):
        corrected[row] = contest[names[row], facts[examples.pictures[row]]].any()
    return corrected & (_share(corrected, names) < 1)[names]


def _groups(examples: Examples, names: np.ndarray) -> np.ndarray:
    """A number for each lesson, and for each cluster of a name's facts."""
    parts, is_fact = examples.lessons.copy(), examples.kinds != Kind.LESSON
    for name in np.flatnonzero(np.bincount(names[is_fact]) >= 2 * FACTS_PER_ANCHOR):
        rows = np.flatnonzero(is_fact & (names == name))
        count = min(len(rows) // FACTS_PER_ANCHOR, MOST_ANCHORS)
        parts[rows] = -_cluster(examples.vectors[rows], count)
    return np.unique((names << 40) + parts, return_inverse=True)[1]


def _denoised(
    examples: Examples,
    names: np.ndarray,
    groups: np.ndarray,
    mixed: np.ndarray,
    contest: np.ndarray,
) -> tuple[Discriminant, np.ndarray]:
    """The discriminant, and the name that it gives each example.

    A neuron holds strays, so the pictures of a lesson may pass to a rival that they look like.
    Only given facts, and the `mixed` examples, whose name has several groups, are questioned.
    """
    asked = np.flatnonzero(mixed | (examples.kinds == Kind.GIVEN))
    barred = np.where(contest, np.float32(0), -np.inf)[names[asked]]
    believed, winners = names, names.copy()
    for _ in range(1 + min(RELABELING_WORK // max(barred.size, 1), RELABELINGS)):
        discriminant = fit_discriminant(examples.vectors, believed, examples.counts)
        winners[asked] = (discriminant.scores(examples.vectors[asked]) + barred).argmax(axis=1)
        strays = (examples.kinds == Kind.LESSON) & (winners != names)
        strays &= (_share(~strays, groups) > LEAST_WON)[groups]
        strays &= (_share(~strays, names) >= LEAST_KEPT)[names]
        believed, before = np.where(strays, winners, names), believed
        if np.array_equal(believed, before):
            break
    return discriminant, winners


def _cluster(vectors: np.ndarray, count: int) -> np.ndarray:
    """Spherical k-means. It gives each row's cluster."""
    centers = vectors[np.linspace(0, len(vectors), count, endpoint=False).astype(int)]
    for _ in range(_LLOYD_STEPS):
        groups = np.unique((vectors @ centers.T).argmax(axis=1), return_inverse=True)[1]
        centers = unit(means_of(vectors, groups))
    return groups


def means_of(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`groups` count from 0, and leave none out."""
    sizes, rows = np.bincount(groups), vectors[np.argsort(groups, kind="stable")]
    sums = [rows[start:end].sum(axis=0) for start, end in pairwise([0, *sizes.cumsum().tolist()])]
    return np.array(sums) / sizes[:, None].astype(np.float32)


def _share(flags: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, flags) / np.bincount(groups)


def _of_groups(names: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return names[np.unique(groups, return_index=True)[1]]


def _by_name(count: int, *further: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a row for each name and `further` rows: their order by name, and each name's start."""
    owners = np.concatenate([np.arange(count), *further])
    return np.argsort(owners, kind="stable"), np.append(0, np.bincount(owners).cumsum())
