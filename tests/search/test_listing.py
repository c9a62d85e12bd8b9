import shutil

import pytest
from PIL import Image

from imgsom.errors import UsageError
from tests.support import FIXTURE_COUNT, group, names


def test_no_filter_lists_everything_by_path(library, photos):
    found = library.search()
    assert [match.path for match in found] == sorted(photos.iterdir())
    assert (found[0].width, found[0].height) == Image.open(found[0].path).size
    assert library.picture(found[3].id) == found[3]


def test_the_neurons_share_out_the_library(library):
    cells = library.map(typical=1)
    assert sum(cell.count for cell in cells) == FIXTURE_COUNT
    for cell in cells:
        found = library.search(neuron=cell.neuron)
        assert [match.neuron for match in found] == [cell.neuron] * cell.count
        assert names(found[:1]) == names(cell.typical)
    with pytest.raises(UsageError, match="0,0 to 6,6"):
        library.search(neuron=(7, 0))


@pytest.mark.parametrize("filters", [{}, {"outliers": True}, {"not_color": "blue"}])
def test_pages_join_up_even_across_identical_files(library, photos, filters):
    for number in range(7):
        shutil.copy(photos / "cat-1.jpg", photos / f"copy{number}.jpg")
    library.index()
    pages = [m for at in range(0, 50, 5) for m in library.search(**filters, k=5, offset=at)]
    assert pages == list(library.search(**filters, k=50))


def test_color_combines_with_label_and_taught_names(library, photos):
    assert group(library.search(color="#33507a")[0].path) == "rocket"
    library.whatis("#33507a", teach="dusk")
    assert library.search(color="Dusk") == library.search(color="#33507a")
    library.whatis(photos / "coffee-1.jpg", teach="cup")
    assert {group(m.path) for m in library.search(color="brown", label="cup")} == {"coffee"}


def test_outliers_are_what_fits_the_map_or_its_label_worst(library, photos):
    Image.new("RGB", (99, 99), "magenta").save(photos / "odd.png")
    library.index()
    assert names(library.search(outliers=True, k=1)) == ["odd.png"]
    for name in ("cat-1", "cat-2", "cat-3", "odd"):
        library.whatis(next(photos.glob(f"{name}.*")), teach="cat")
    assert names(library.search(outliers=True, label="cat", k=1)) == ["odd.png"]
