import numpy as np
import pytest
from scipy.spatial.distance import cdist

from imgsom.features.blocks import unit
from imgsom.names.learning import SHRINKAGE, Examples, fit, fit_discriminant, survey
from imgsom.store.statements import Kind, Statements

KINDS, EACH = 8, 60


@pytest.fixture(scope="module")
def library():
    """Unit vectors around a center for each kind, and each one's kind, counted from 1."""
    random = np.random.default_rng(0)
    kinds = np.repeat(np.arange(KINDS), EACH)
    centers, noise = (unit(random.standard_normal((n, 64))) for n in (KINDS, len(kinds)))
    return unit(centers[kinds] + 0.9 * noise).astype(np.float32), kinds + 1


def taught(vectors, *lessons, meanings=None):
    """A predictor, and what was said. Each lesson is its pictures, a label and a `Kind`."""
    rows = [
        (picture, label, kind, number * (kind == Kind.LESSON))
        for number, (pictures, label, kind) in enumerate(lessons, 1)
        for picture in pictures
    ]
    pictures, labels, kinds, numbers = np.array(rows).T
    examples = Examples(pictures, labels, kinds, numbers, np.ones(len(rows)), vectors[pictures])
    return fit(examples, survey(vectors), meanings), Statements(pictures, labels, kinds)


def some(kind, start=0, count=20):
    return list(range((kind - 1) * EACH + start, (kind - 1) * EACH + start + count))


def test_a_lesson_names_its_kind_and_nothing_else(library):
    vectors, kinds = library
    predictor, _ = taught(vectors, (some(3), 3, Kind.LESSON))
    assert np.array_equal(predictor.guess(vectors).leading, np.where(kinds == 3, 3, 0))


def test_well_taught_names_do_not_reach_a_kind_that_came_later(library):
    vectors, kinds = library
    known = vectors[kinds <= 3]
    predictor, _ = taught(known, *((some(k, 0, EACH), k, Kind.FOLDER) for k in (1, 2, 3)))
    leading = predictor.guess(vectors).leading
    assert np.array_equal(leading[kinds <= 3], kinds[kinds <= 3])
    assert np.mean(leading[kinds > 3] > 0) < 0.02


def test_one_picture_reaches_only_its_near_copies(library):
    vectors, _ = library
    predictor, _ = taught(vectors, ([0], 1, Kind.GIVEN))
    near_copy = unit(vectors[0] + 0.2 * vectors[100])
    guesses = predictor.guess(np.vstack([near_copy, vectors[1:]]))
    assert np.flatnonzero(guesses.leading).tolist() == np.flatnonzero(guesses.sure).tolist() == [0]


@pytest.mark.parametrize(("meant", "reached"), [(1, range(50, 61)), (2, [1])])
def test_a_meaning_widens_one_lesson_only_if_the_picture_bears_it_out(library, meant, reached):
    vectors, kinds = library
    meaning = unit(vectors[kinds == meant].sum(axis=0))
    predictor, _ = taught(vectors, ([0], 1, Kind.GIVEN), meanings={1: meaning})
    guessed = kinds[predictor.guess(vectors).leading > 0]
    assert (set(guessed), len(guessed) in reached) == ({1}, True)


def test_a_stray_on_a_neuron_gets_the_name_that_it_looks_like(library):
    vectors, _ = library
    stray = some(2, 50, 1)
    lessons = (some(1) + stray, 1, Kind.LESSON), (some(2), 2, Kind.LESSON)
    predictor, said = taught(vectors, *lessons)
    assert predictor.guess(vectors, said).leading[stray] == 2


def test_a_lesson_holds_though_its_name_mostly_means_something_else(library):
    vectors, _ = library
    lessons = [(some(1, start), 1, Kind.LESSON) for start in (0, 20, 40)]
    lessons += [(some(2, 0, 40), 2, Kind.LESSON), (odd := some(2, 40, 4), 1, Kind.LESSON)]
    predictor, said = taught(vectors, *lessons)
    assert np.mean(predictor.guess(vectors, said).leading[odd] == 1) > 0.5


def test_a_fact_rules_out_a_rival_but_not_a_name_of_another_sort(library):
    vectors, _ = library
    dog, cat, rex = 1, 2, 9
    lessons = (some(1), dog, Kind.LESSON), (some(2), cat, Kind.LESSON)
    predictor, said = taught(vectors, *lessons, ([30], rex, Kind.GIVEN), ([31], cat, Kind.GIVEN))
    assert predictor.guess(vectors, said).leading[[30, 31, 32]].tolist() == [dog, 0, dog]
    copy = predictor.guess(vectors[[30]])
    assert (copy.leading[0], copy.second[0]) == (rex, dog)


@pytest.mark.parametrize("seed", range(3))
def test_the_screen_misses_no_guess(library, seed):
    vectors, _ = library
    random = np.random.default_rng(seed)
    ways = [Kind.LESSON, Kind.GIVEN, Kind.FOLDER, Kind.KEYWORD]
    lessons = [
        (some(*random.integers(1, [KINDS, 30, 30])), random.integers(1, 30), random.choice(ways))
        for _ in range(40)
    ]
    predictor, _ = taught(vectors, *lessons)
    guesses = predictor.guess(vectors)
    assert guesses.second.any()
    for label in predictor.labels:
        guessed = np.flatnonzero((guesses.leading == label) | (guesses.second == label))
        assert np.isin(guessed, predictor.candidates(label, vectors)).all()


def test_the_discriminant_picks_the_nearest_mean_by_mahalanobis_distance():
    random = np.random.default_rng(0)
    names = np.repeat(np.arange(3), 400)
    spread = np.geomspace(0.05, 0.6, 10)
    vectors = 0.1 * random.standard_normal((3, 10))[names]
    vectors += spread * random.standard_normal((1200, 10))
    covariance = np.diag((1 - SHRINKAGE) * spread**2 + SHRINKAGE * np.mean(spread**2))
    means = vectors.reshape(3, 400, 10).mean(axis=1)
    distances = cdist(vectors, means, "mahalanobis", VI=np.linalg.inv(covariance))
    ours = fit_discriminant(vectors, names).scores(vectors).argmax(axis=1)
    assert np.mean(ours == distances.argmin(axis=1)) > 0.98
