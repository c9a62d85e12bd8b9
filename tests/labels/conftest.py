import statistics

import pytest

from tests.support import group, save_crops


@pytest.fixture
def crops(tmp_path):
    return save_crops(tmp_path / "crops", 120)


@pytest.fixture
def named(empty_library, crops):
    """A library of crops whose every neuron is named after the photo that they are from."""
    library = empty_library
    library.index(crops)
    for neuron in library.questions():
        shown = library.question(neuron).pictures
        library.label(neuron, statistics.mode(group(match.path) for match in shown))
    return library
