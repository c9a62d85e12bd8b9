import numpy as np
import pytest

from imgsom.errors import UsageError
from imgsom.som import LVQ


def test_three_clouds_are_told_apart():
    random = np.random.default_rng(0)
    classes = random.integers(0, 3, 600)
    samples = np.eye(3)[classes] + random.normal(0, 0.2, (600, 3))
    lvq = LVQ(per_class=2).fit(samples[:300], classes[:300])
    assert lvq.weights_.shape == (6, 3)
    assert np.mean(lvq.predict(samples[300:]) == classes[300:]) > 0.98


@pytest.mark.parametrize(("name", "expected"), [("low", 0.5), ("high", -0.5), ("new", -0.5)])
def test_the_winner_is_drawn_to_its_own_class_and_pushed_from_others(name, expected):
    lvq = LVQ(epochs=1, rate=0.5, start=[[0], [10]], start_classes=["low", "high"])
    assert lvq.fit([[1]], [name]).weights_.tolist() == [[expected], [10]]


def test_fixed_prototypes_stay():
    lvq = LVQ(start=[[0], [10]], start_classes=["low", "high"], fixed=[True, False])
    lvq.fit([[1], [9]], ["low", "high"])
    assert lvq.weights_[0, 0] == 0
    assert 9 < lvq.weights_[1, 0] < 9.5


def test_missing_classes_are_explained():
    with pytest.raises(UsageError, match="class for each sample"):
        LVQ().fit([[1], [2]], ["a"])
    with pytest.raises(UsageError, match="class for each prototype"):
        LVQ(start=[[0]]).fit([[1]], ["a"])
