import subprocess
import sys

import numpy as np
import pytest

from imgsom.errors import UsageError
from imgsom.som import Lattice


def test_one_number_makes_a_line():
    assert Lattice(4).distances[0].tolist() == [0, 1, 2, 3]
    assert Lattice(4, wrap=True).distances[0].tolist() == [0, 1, 2, 1]


def test_diagonal_neighbors_are_adjacent():
    assert Lattice((3, 3)).adjacency.sum(axis=1).tolist() == [3, 5, 3, 5, 8, 5, 3, 5, 3]


def test_a_torus_has_no_edge():
    assert set(Lattice((4, 5), wrap=True).adjacency.sum(axis=1)) == {8}


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (2, 2), (4, 5), (7, 2)])
def test_the_walk_visits_each_node_once_nearest_first(shape, wrap):
    lattice = Lattice(shape, wrap)
    walk = lattice.walk
    for start in range(lattice.size):
        nodes = walk.tiles[walk.homes[start] + walk.steps]
        leaders = walk.tiles[walk.homes[start] + walk.inward_steps][nodes >= 0]
        distances, nodes = walk.distances[nodes >= 0], nodes[nodes >= 0]
        assert sorted(nodes) == list(range(lattice.size))
        assert distances == pytest.approx(np.sort(lattice.distances[start]))
        assert distances == pytest.approx(lattice.distance(start, nodes))
        assert lattice.adjacent(nodes[1:], leaders[1:]).all()
        assert (lattice.distance(start, leaders[1:]) < distances[1:]).all()


@pytest.mark.parametrize("shape", [0, (3, -1), (2, 2, 2), (), (2.5, 2), "7x7"])
def test_impossible_shapes_are_refused(shape):
    with pytest.raises(UsageError, match="shape"):
        Lattice(shape)


def test_the_lattice_and_matching_load_without_numba():
    code = "import sys, imgsom.som.nearest; from imgsom.som import Lattice; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "imgsom.som.lattice" in modules
    assert "numba" not in modules
