"""With the toy model that reads words. It knows the names of the sample photos."""

import shutil

from tests.search.test_words import toys  # noqa: F401
from tests.support import group

EVERYDAY = {"camera", "cat", "coffee", "coins", "grass", "rocket"}


def suggestions(library):
    """For each photo, what is suggested for the fullest neuron that its crops are typical of."""
    cells = sorted(library.map(), key=lambda cell: cell.count)
    return {group(c.typical[0].path) if c.typical else None: c.suggestion for c in cells}


def test_the_map_suggests_everyday_words_and_then_the_users(
    toys,  # noqa: F811
    empty_library,
    crops,
    imgsom,
    tmp_path,
):
    library = empty_library
    library.index(crops, model="slow")
    found = suggestions(library)
    assert all(found[word] == word for word in EVERYDAY)
    assert (found[None], found["retina"] == "retina", library.names()) == (None, False, [])
    assert library.question(library.whatis(crops / "cat-0x3.jpg").neuron).suggestion == "cat"
    assert "rocket?" in imgsom("map").stdout

    library.label_picture(crops / "retina-0x9.jpg", "retina")
    assert suggestions(library)["retina"] == "retina"
    shutil.rmtree(tmp_path / "cache")
    assert suggestions(library)["retina"] == "retina"


def test_without_such_a_model_there_is_no_suggestion(named, imgsom):
    assert {cell["suggestion"] for cell in imgsom.json("map")} == {None}
