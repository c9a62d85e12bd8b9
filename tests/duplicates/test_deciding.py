"""Which file is the keeper, what goes on request, and how people overrule it."""

import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageFilter, ImageOps

from benchmarks.copies_lookalikes import burst_frame


@pytest.fixture
def going(empty_library, folder, tmp_path):
    """Index `folder`, and give the names of the files that a move would take."""

    def going(**options):
        empty_library.index(folder)
        plan = empty_library.plan_move(empty_library.duplicates(**options), tmp_path / "aside")
        sources = [move.copy.path for move in plan.moves]
        sources += [source for move in plan.moves for source, _ in move.companions]
        return {path.relative_to(folder).as_posix() for path in sources}

    return going


@pytest.fixture
def cat(photo):
    return photo("cat-1").reduce(2)


def test_identical_files_are_kept_in_the_sorted_place(going, save, cat):
    strays = {"Downloads/a.jpg", "backup/a.jpg", "a copy.jpg", "a (1).jpg", "2021/Copy of a.jpg"}
    for name in (*strays, "family/2021/summer/at the lake.jpg"):
        save(cat, name)
    assert going() == strays


def test_an_edit_stays_and_its_own_copies_go(going, empty_library, save, cat):
    save(cat, "cat.jpg")
    edit = save(ImageOps.grayscale(cat), "cat-bw.jpg")
    shutil.copy(edit, edit.with_name("cat-bw (1).jpg"))
    save(ImageOps.grayscale(cat), "sent.jpg", quality=50)
    assert going() == {"cat-bw (1).jpg", "sent.jpg"}
    assert {copy.covered_by for copy in empty_library.duplicates()[0].spare} == {edit}
    assert going(also="edits") == {"cat-bw.jpg", "cat-bw (1).jpg", "sent.jpg"}


def test_a_copy_that_differs_only_in_its_words_is_no_edit(going, save, cat):
    for name in ("Oslo", "Rome"):
        save(cat, f"{name}.jpg", comment=name)
    assert going(also="edits") == set()


def test_the_original_is_found_in_a_crowd_of_larger_files(going, save, cat):
    original = Image.open(save(cat.reduce(2), "original.jpg", quality=60))
    for number in range(52):
        save(
            original,
            f"{number}.jpg",
            quality=88 + number // 4,
            subsampling=number % 2 * 2,
            optimize=number % 4 > 1,
        )
    assert going() == {f"{number}.jpg" for number in range(52)}


def test_a_mirrored_copy_does_not_replace_the_original_though_it_is_larger(going, save, cat):
    save(cat, "IMG_1.jpg")
    save(ImageOps.mirror(cat), "IMG_1-mirror.jpg", quality=98)
    assert (going(), going(also="edits")) == (set(), {"IMG_1-mirror.jpg"})


def test_an_upscale_without_real_detail_is_the_edit_if_its_name_says_so(going, save, cat):
    original = Image.open(save(cat, "cat.webp"))
    large = original.resize([2 * side for side in cat.size])
    save(large.filter(ImageFilter.UnsharpMask(2, 150, 0)), "cat-upscaled.jpg", quality=95)
    assert (going(), going(also="edits")) == (set(), {"cat-upscaled.jpg"})


def test_a_conversion_under_the_same_name_goes_but_no_other_picture(going, save, cat, photo):
    save(cat, "cat.png")
    save(cat, "cat.jpg")
    save(cat.reduce(2), "small.jpg")
    save(photo("coins-1"), "small.png")
    assert going() == going(also="edits") == {"cat.jpg"}


@pytest.mark.parametrize("raws", [".", "RAW"])
def test_a_burst_is_culled_with_its_companions(raws, going, folder, save, photo):
    (folder / raws).mkdir(exist_ok=True)
    shots = [{f"{n}.jpg", f"{n}.mov", Path(raws, f"{n}.nef").as_posix()} for n in (0, 2)]
    for frame, names in zip((0, 2), shots, strict=True):
        for name in names:
            (folder / name).write_text(name)
        save(burst_frame(frame, photo("coffee-1")), f"{frame}.jpg")
    assert going(series=True) == going(also="edits") == set()
    assert going(also="series") in shots


def test_a_better_file_is_not_moved_for_the_archives_thumbnail(going, folder, save, cat):
    save(cat.reduce(2), "archive/thumbnail.jpg")
    save(cat, "import/cat.jpg")
    assert going(against=folder / "archive", also="edits") == set()
    save(cat, "archive/cat.png")
    assert going(against=folder / "archive") == {"import/cat.jpg"}


def test_a_kept_file_stays_through_renaming(going, empty_library, folder, save, cat):
    save(cat, "cat.jpg")
    small = save(cat.reduce(2), "small.jpg")
    assert going() == {"small.jpg"}
    empty_library.keep(small)
    small.rename(folder / "renamed.jpg")
    assert going() == set()
    (decision,) = empty_library.decisions()
    assert decision.paths == (folder / "renamed.jpg",)
    assert empty_library.take_back(decision) == [decision]
    assert going() == {"renamed.jpg"}


def test_the_file_that_was_kept_last_is_the_keeper_and_both_stay(going, empty_library, save, cat):
    paths = [save(cat, name) for name in ("a.jpg", "b.jpg", "c.jpg")]
    going()
    for path in paths[1:]:
        empty_library.keep(path)
        assert empty_library.duplicates()[0].keep.path == path
    assert going(also="edits") == {"a.jpg"}


def test_a_preferred_folder_follows_its_library(going, empty_library, folder, save, cat):
    save(cat, "2021/cat.jpg")
    save(cat, "Downloads/cat.jpg")
    assert going() == {"Downloads/cat.jpg"}
    empty_library.prefer(folder / "Downloads")
    moved = folder.rename(folder.with_name("moved"))
    empty_library.index(moved)
    assert empty_library.duplicates()[0].keep.path == moved / "Downloads/cat.jpg"


@pytest.mark.parametrize("other", ["cat.jpg", "smaller.jpg"])
def test_a_file_that_is_not_a_copy_goes_for_no_other_member(
    other, going, empty_library, folder, save, cat
):
    save(cat, "cat.jpg")
    save(cat, "again.jpg", quality=70)
    save(cat.resize((120, 120 * cat.height // cat.width)), "smaller.jpg")
    marked = save(cat, "marked.jpg", quality=50)
    before = going()
    assert "marked.jpg" in before
    empty_library.not_copies(folder / other, marked)
    assert going(also=["edits", "series"]).isdisjoint({"marked.jpg", other})
    (decision,) = empty_library.decisions()
    assert set(decision.paths) == {folder / other, marked}
    empty_library.take_back(marked)
    assert (going(), empty_library.decisions()) == (before, [])


def test_a_copy_stays_for_a_name_that_its_keeper_lacks(going, empty_library, save, cat):
    keeper, small = save(cat, "cat.jpg"), save(cat.reduce(2), "small.jpg")
    assert going() == {"small.jpg"}
    empty_library.label_picture(small, "Tom")
    assert going() == set()
    empty_library.label_picture(keeper, "Tom")
    assert going() == {"small.jpg"}


def test_a_name_in_words_is_kept_before_a_cameras(going, save, cat):
    save(cat, "IMG_1.jpg")
    save(cat, "Tom in the old barn.jpg")
    assert going() == {"IMG_1.jpg"}


def test_a_blurred_copy_in_a_finer_coding_is_not_the_keeper(going, save, photo):
    sharp = Image.open(save(photo("cat-1"), "b.jpg", quality=75))
    save(sharp.filter(ImageFilter.GaussianBlur(1.5)), "a.jpg", quality=92)
    assert going(also="edits") == {"a.jpg"}


def test_an_iphone_s_note_on_an_original_is_its_companion(going, save, cat):
    save(cat, "IMG_0001.jpg").with_name("IMG_O0001.AAE").write_text("<plist/>")
    save(cat, "other/IMG_0002.jpg").with_suffix(".xmp").write_text("")
    assert going() == set()


def test_a_tied_file_in_a_stray_place_does_not_empty_the_sorted_one(going, save, cat):
    save(cat, "2021/cat.jpg")
    save(cat, "backup/cat.jpg").with_name("._cat.jpg").write_bytes(bytes(9))
    assert going() == set()


def test_a_label_that_the_keeper_has_too_does_not_go_along(going, folder, save, cat):
    save(cat, "images/1.jpg")
    save(cat.reduce(2), "small/1.jpg")
    (folder / "labels").mkdir()
    (folder / "labels/1.txt").write_text("0 0.5 0.5 1 1")
    assert going(also="edits") == set()


def test_a_cameras_file_is_kept_before_a_wider_picture(going, empty_library, save, photo):
    camera = Image.Exif()
    camera[0x110] = "EOS R"
    wide = photo("coffee-1")
    save(wide, "wide.jpg")
    save(wide.crop((0, 0, 0.8 * wide.width, 0.9 * wide.height)), "shot.jpg", exif=camera)
    assert going(also="edits") == set()
    assert empty_library.duplicates()[0].keep.path.name == "shot.jpg"


def test_a_jagged_shrink_is_not_the_keeper(going, empty_library, save, photo):
    original = Image.open(save(photo("cat-1"), "b.jpg"))
    size = [round(0.9 * side) for side in original.size]
    save(original.resize(size, Image.Resampling.NEAREST), "a.jpg")
    assert going() == {"a.jpg"}
