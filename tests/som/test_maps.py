import numpy as np
import pytest

from imgsom.errors import UsageError
from imgsom.som import MFDSOM, SOM, Phase, paper_phases


def points(count, dims, seed=0):
    return np.random.default_rng(seed).random((count, dims))


def plain_generation5(samples, weights, cols):
    """The article's training, written from its text."""
    weights, grid = weights.copy(), np.array([divmod(n, cols) for n in range(len(weights))])
    for epochs, rates, radii in [(15, (0.9, 0.1), (3, 1)), (5, (0.1, 0), (1, 1))]:
        steps = epochs * len(samples)
        schedule = np.linspace(*np.transpose([rates, radii]), steps, endpoint=False)
        for step, (rate, radius) in enumerate(schedule):
            sample = samples[step % len(samples)]
            winner = np.linalg.norm(weights - sample, axis=1).argmin()
            away = np.linalg.norm(grid - grid[winner], axis=1)
            pull = rate * np.exp(-(away**2) / (2 * radius**2)) * (away <= 3 * radius)
            weights += pull[:, None] * (sample - weights)
    return weights


def plain_mfd(samples, weights, side, epochs):
    """The rule as docs/mfd-som.md gives it, on a torus with an odd side."""
    weights = weights.reshape(side, side, -1).copy()
    span = range(-(side // 2), side // 2 + 1)
    offsets = sorted((np.array([r, c]) for r in span for c in span), key=np.linalg.norm)[1:]

    def g(u, v):
        return 1 - 0.5 * np.exp(-100 * np.mean((u - v) ** 2))

    for t in range(epochs):
        alpha, sigma = 0.3 * np.exp(-t / epochs), 6 * (1 - t / epochs)
        for x in samples:
            c = divmod(np.linalg.norm(weights - x, axis=2).argmin(), side)
            f = g(x, weights[c])
            weights[c] += alpha * f * (x - weights[c])
            for offset in offsets:
                node = weights[tuple((c + offset) % side)]
                leader = weights[tuple((c + offset - np.sign(offset)) % side)]
                closeness = max(0, 1 - np.linalg.norm(offset) / (sigma * f))
                node += closeness * alpha * g(node, leader) * (leader - node)
    return weights.reshape(side * side, -1)


@pytest.mark.parametrize("dims", [3, 37])
def test_the_kohonen_rule_follows_the_article(dims):
    samples, start = points(20, dims), points(20, dims, seed=1)
    som = SOM((4, 5), start=start).fit(samples)
    np.testing.assert_allclose(som.weights_, plain_generation5(samples, start, 5), atol=1e-4)


@pytest.mark.parametrize("dims", [3, 37])
def test_the_mfd_rule_follows_the_paper(dims):
    samples, start = points(30, dims), points(25, dims, seed=1)
    som = MFDSOM((5, 5), start=start, shuffle=False, phases=paper_phases(4)).fit(samples)
    np.testing.assert_allclose(som.weights_, plain_mfd(samples, start, 5, 4), atol=1e-4)


@pytest.mark.parametrize("kind", [SOM, MFDSOM])
def test_the_seed_decides_the_result(kind):
    first, again, other = (kind(seed=seed).fit(points(100, 4)).weights_ for seed in (1, 1, 2))
    assert first.dtype == np.float32
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_line_sorts_numbers():
    steps = np.diff(SOM(8).fit(points(300, 1)).weights_[:, 0])
    assert (steps > 0).all() or (steps < 0).all()


def test_a_grid_unfolds_over_a_square():
    samples = points(1000, 2)
    som = SOM((7, 7)).fit(samples)
    assert som.topographic_error(samples) < 0.02
    assert som.quantization_error(samples) < 0.09


def test_the_errors_have_their_textbook_values():
    som = SOM(3, start=np.array([[0.0], [10], [1]]), phases=()).fit([[0]])
    assert som.predict([[0.25], [9]]).tolist() == [0, 1]
    assert som.transform([[0.25]]).tolist() == [[0.25, 9.75, 0.75]]
    assert som.quantization_error([[0.25], [9]]) == 0.625
    assert som.topographic_error([[0.25], [9]]) == 0.5


def test_mfd_moves_fewer_nodes_than_kohonen_at_equal_settings():
    colors = points(500, 3) * 0.3
    kohonen = SOM((11, 11), phases=paper_phases(), neighborhood="linear", wrap=True).fit(colors)
    assert MFDSOM().fit(colors).updates_ < kohonen.updates_ / 2


@pytest.mark.parametrize("kind", [SOM, MFDSOM])
@pytest.mark.parametrize("shape", [1, (2, 2), (7, 7)])
def test_one_sample_is_enough(kind, shape):
    som = kind(shape, start="samples").fit([[3, 4]])
    assert som.quantization_error([[3, 4]]) == 0
    assert np.isfinite(som.topographic_error([[3, 4]]))


def test_training_leaves_its_inputs_alone():
    samples, start = points(50, 6).astype(np.float32), points(4, 3).astype(np.float32)
    before = start.copy()
    samples.flags.writeable = False
    SOM((2, 2), start=start).fit(samples[:, ::2])
    assert np.array_equal(start, before)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: SOM().fit([1, 2, 3]), "shape"),
        (lambda: SOM().fit(np.empty((0, 3))), "shape"),
        (lambda: SOM().fit([[np.nan]]), "NaN"),
        (lambda: SOM().predict([[1]]), "not trained"),
        (lambda: SOM().fit([[1, 2]]).predict([[1]]), r"\(n, 2\)"),
        (lambda: SOM(3, start=np.zeros((2, 1))).fit([[1]]), "3 start weights"),
        (lambda: SOM(start="pca").fit([[1]]), "pca"),
        (lambda: SOM(neighborhood="bubble"), "bubble"),
        (lambda: SOM(seed=-1), "seed"),
        (lambda: MFDSOM(epsilon=2), "Epsilon"),
        (lambda: MFDSOM(k=np.nan), "K is"),
        (lambda: Phase(1, (1.5, 0), (1, 1)), "rate"),
        (lambda: paper_phases(epochs=0), "epoch"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake()
