from itertools import islice

import numpy as np

from imgsom.features.blocks import unit
from imgsom.search.diverse import covering_order


def test_the_order_is_that_of_plain_greedy_facility_location():
    vectors = unit(np.random.default_rng(0).normal(size=(60, 6)))
    cosines, covered, expected = (vectors @ vectors.T).clip(0), np.zeros(60), []
    for _ in range(10):
        expected.append((cosines - covered).clip(0).sum(axis=1).argmax())
        covered = np.maximum(covered, cosines[expected[-1]])
    order = list(covering_order(vectors, 1))
    assert order[:10] == expected
    assert sorted(order) == list(range(60))


def test_small_groups_are_picked_beside_a_crowd():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), [1000, *[6] * 19])
    vectors = unit(random.normal(size=(20, 64))[groups] + random.normal(0, 0.15, (len(groups), 64)))
    assert len(set(groups[list(islice(covering_order(vectors, 21), 21))])) == 20
