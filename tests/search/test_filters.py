import shutil
from datetime import date

import numpy as np
import pytest
from PIL import Image

from imgsom.errors import UsageError
from imgsom.search import index, shards
from imgsom.store import packed
from tests.support import FIXTURE_COUNT, FIXTURES, names, save_crops

SHOTS = {
    "IMG_1.JPG": ("cat-2", "2020:12:31 23:59:59", "NIKON D3100"),
    "IMG_2.jpg": ("cat-3", "2021:01:01 00:00:00", "Canon EOS 5D"),
    "Été [1].jpg": ("cat-4", "2021:06:05 12:00:00", "Canon EOS 90D"),
    "100%_.jpg": ("coffee-2", "2022:01:01 00:00:00", "NIKON D3100"),
}
CASES = [
    ({"after": "2021"}, {"IMG_2.jpg", "Été [1].jpg", "100%_.jpg"}),
    ({"before": 2021}, {"IMG_1.JPG"}),
    ({"after": "2021", "before": "2022"}, {"IMG_2.jpg", "Été [1].jpg"}),
    ({"after": date(2021, 6, 5), "before": "2021-6-6"}, {"Été [1].jpg"}),
    ({"name": "img_?.jpg"}, {"IMG_1.JPG", "IMG_2.jpg"}),
    ({"name": "img_[!1]*"}, {"IMG_2.jpg"}),
    ({"name": "E\u0301TE\u0301 [1]*"}, {"Été [1].jpg"}),
    ({"name": "*%_*"}, {"100%_.jpg"}),
    ({"camera": "canon  eos"}, {"IMG_2.jpg", "Été [1].jpg"}),
    ({"camera": "nikon", "after": "2021-06"}, {"100%_.jpg"}),
    ({"camera": "%"}, set()),
]


@pytest.fixture
def library(empty_library, photos):
    for name, (sample, taken_at, camera) in SHOTS.items():
        exif = Image.Exif()
        exif[271], exif[272] = camera.split()[0], camera
        exif.get_ifd(0x8769)[36867] = taken_at
        Image.open(FIXTURES / f"{sample}.jpg").save(photos / name, exif=exif)
    empty_library.index(photos)
    return empty_library


def test_every_query_takes_the_same_filters(library, photos):
    for filters, expected in CASES:
        assert set(names(library.search(**filters))) == expected, filters
        assert set(names(library.search(outliers=True, **filters))) == expected
        assert set(names(library.similar(photos / "cat-1.jpg", 99, **filters))) == expected
    only_coffee = library.palette(size=(2, 2), name="100*").colors
    assert only_coffee == library.palette(size=(2, 2), after=2022).colors
    assert only_coffee != library.palette(size=(2, 2)).colors


def test_filters_choose_among_identical_files(library, photos):
    for name in ("one.jpg", "two.jpg"):
        shutil.copy(photos / "IMG_2.jpg", photos / name)
    library.index()
    (match,) = library.similar(photos / "cat-1.jpg", name="t??.jpg")
    assert (match.path.name, match.copies) == ("two.jpg", 0)
    (group,) = library.duplicates(name="???.jpg")
    assert {group.keep.path.name, *names(group.copies)} == {"one.jpg", "two.jpg"}
    assert library.duplicates(before=2021) == []


def test_results_have_the_date_and_camera_and_the_undated_are_counted(library, imgsom):
    (match,) = imgsom.json("search", "--before", "2021")
    assert (match["taken_at"], match["camera"]) == ("2020-12-31T23:59:59", "Nikon D3100")
    result = imgsom("similar", "photos/cat-1.jpg", "photos/cat-2.jpg", "--after", "2021")
    assert result.stderr == f"Left out for having no date: {FIXTURE_COUNT} pictures.\n"
    assert ": 4 pictures" in imgsom("search", "--after", "2021", "--name", "cat*").stderr


@pytest.mark.parametrize(
    "filters",
    [{"after": "june"}, {"before": "2021-13"}, {"after": 2021, "before": 2021}, {"name": "a/*"}],
)
def test_a_filter_that_cannot_work_says_so(library, filters):
    with pytest.raises(UsageError):
        library.search(**filters)


@pytest.mark.parametrize("by", ["look", "generation5"])
def test_faiss_finds_what_a_plain_scan_finds(empty_library, tmp_path, monkeypatch, by):
    monkeypatch.setattr(shards, "SHARD_ROWS", packed.BLOCK_ROWS)
    crops = save_crops(tmp_path / "crops", packed.BLOCK_ROWS + 100)
    empty_library.index(crops)

    def answers():
        filters = [{}, {"name": "c*"}, {"name": "*x11??.jpg"}, {"name": "none"}]
        return [empty_library.similar(crops / "cat-0x3.jpg", 30, by=by, **f) for f in filters]

    plain = answers()
    monkeypatch.setattr(index, "SMALL", 0)
    for expected, found in zip(plain, answers(), strict=True):
        assert np.allclose([m.score for m in found], [m.score for m in expected], atol=1e-4)
        assert set(names(found)) == set(names(expected))


def test_the_best_of_many_near_frames_are_found_in_every_search(library, tmp_path, monkeypatch):
    scene = np.asarray(Image.open(FIXTURES / "coffee-1.jpg").resize((96, 96)), float)
    random = np.random.default_rng(0)
    for number in range(150):
        frame = (scene + random.normal(0, 1, scene.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(frame).save(tmp_path / "photos" / f"frame-{number}.png")
    library.index()
    queries = [tmp_path / "photos" / f"frame-{number}.png" for number in range(6)]

    def scores():
        return [[match.score for match in library.similar(query, 3)] for query in queries]

    plain = scores()
    monkeypatch.setattr(index, "SMALL", 0)
    assert np.allclose(scores(), plain, atol=1e-4)


@pytest.mark.parametrize("k", [1, 3, 50])
def test_the_first_few_with_a_name_are_the_first_of_all(empty_library, tmp_path, k):
    crops = save_crops(tmp_path / "crops", 240)
    empty_library.index(crops)
    for name in ("cat", "coffee"):
        empty_library.label_picture(sorted(crops.glob(f"{name}-*"))[:6], name)
    every = empty_library.search(label="cat")
    assert len(every) > 6
    assert names(empty_library.search(label="cat", k=k)) == names(every)[:k]
    for query in (min(crops.glob("cat-*")), min(crops.glob("coffee-*"))):
        ranked = [name for name in names(empty_library.similar(query, 240)) if name in names(every)]
        assert names(empty_library.similar(query, k, label="cat")) == ranked[:k]
