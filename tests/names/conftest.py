import shutil
import statistics

import pytest

from imgsom import Library
from tests.support import group, save_crops


@pytest.fixture(scope="session")
def named_once(tmp_path_factory):
    home = tmp_path_factory.mktemp("named")
    with Library(home / "imgsom.db") as library:
        library.index(save_crops(home / "crops", 120))
        for neuron in library.questions():
            shown = library.question(neuron).pictures
            library.label(neuron, statistics.mode(group(match.path) for match in shown))
    return home


@pytest.fixture
def crops(named_once, tmp_path):
    """Ten crops of each sample photo."""
    return shutil.copytree(named_once / "crops", tmp_path / "crops")


@pytest.fixture
def named(named_once, empty_library, crops):
    """A library of the crops, whose every neuron is named after the photo that they are from."""
    shutil.copy(named_once / "imgsom.db", empty_library.path)
    empty_library.index()
    return empty_library
