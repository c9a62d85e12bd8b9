import os
import shutil
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.copies_edits import EDITS, HARD_EDITS, crop
from benchmarks.copies_lookalikes import LOOKALIKES, burst_frame, screenshot
from imgsom import Library
from imgsom.duplicates import find as finding
from imgsom.duplicates import workers
from imgsom.duplicates.finding import thumbnails
from imgsom.duplicates.verifying import examine
from imgsom.errors import ImgsomError

SCENES = ["astronaut-1", "cat-1", "coffee-1", "camera-1", "tissue-1", "coins-1"]


def taken_at(time):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 {time}"
    return exif


def oval(size):
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).ellipse((0, 0, *size), 255)
    return mask


@pytest.fixture
def checks(monkeypatch):
    """What the fine check says of each pair that gets it."""
    made, compare = [], examine.compare
    monkeypatch.setattr(examine, "compare", lambda *pair: made.append(v := compare(*pair)) or v)
    return made


def test_every_edit_is_found_and_named(empty_library, folder, save, photo):
    for scene in SCENES:
        save(photo(scene), f"{scene}.jpg", quality=98)
    for name, edit in EDITS.items():
        save(edit(photo("coffee-1"), Random(2)), f"{name} copy.jpg")
    empty_library.index(folder)
    (group,) = empty_library.duplicates()
    said = {copy.path.stem.removesuffix(" copy"): copy.differences for copy in group.copies}
    assert group.keep.path.name == "coffee-1.jpg"
    assert said.keys() == EDITS.keys()
    for name in EDITS.keys() - {"JPEG quality 25", "captioned"}:
        assert name.split()[0] in " ".join(said[name])
    assert said["JPEG quality 25"] == ("saved again",)
    spare = {copy.path.stem.removesuffix(" copy") for copy in group.spare}
    assert spare == {"JPEG quality 25", "shrunk to 45%"}


def test_two_edits_combined_are_found_among_other_pictures(monkeypatch, find, save, photo):
    monkeypatch.setattr(thumbnails, "MAPPED_FOR_GOOD", 0)
    noise = np.random.default_rng(0).integers(0, 256, (90, 12, 12), np.uint8)
    for number, pixels in enumerate(noise):
        save(Image.fromarray(pixels).resize((64, 64)), f"{number}.png")
    save(photo("cat-1"), "cat.jpg")
    save(ImageOps.mirror(crop(0.75, photo("cat-1"), Random(0))), "copy.jpg")
    assert find() == {"cat.jpg": {"copy.jpg": "edited"}}


@pytest.mark.parametrize("name", HARD_EDITS)
def test_hard_edits_are_found(name, find, save, photo):
    for seed, scene in enumerate(SCENES[:3]):
        save(photo(scene), f"{scene}.jpg")
        save(
            HARD_EDITS[name](photo(scene), photo(f"rocket-{seed + 1}"), Random(seed)), f"{seed}.jpg"
        )
    assert sorted(sorted([keeper, *copies]) for keeper, copies in find().items()) == [
        [f"{seed}.jpg", f"{scene}.jpg"] for seed, scene in enumerate(SCENES[:3])
    ]


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("half of a collage", ("embedded",)),
        ("under a large sticker", ("covered",)),
        ("cropped to 40–52%", ("cropped",)),
    ],
)
def test_the_edit_is_laid_to_the_picture_that_was_edited(name, edits, find, save, photo, checks):
    save(photo("coffee-1"), "original.jpg")
    save(HARD_EDITS[name](photo("coffee-1"), photo("cat-1"), Random(1)), "edited.jpg")
    find()
    assert {checks[0].first.edits, checks[0].second.edits} == {(), edits}


def test_a_photo_is_found_in_the_collage_that_it_was_cut_to_fit(find, save, photo):
    collage = Image.new("RGB", (400, 260))
    for left, scene in ((0, "cat-1"), (200, "coffee-1")):
        collage.paste(ImageOps.fit(photo(scene), (200, 260)), (left, 0))
    save(collage, "collage.jpg")
    save(photo("coffee-1"), "coffee.jpg")
    assert find() == {"coffee.jpg": {"collage.jpg": "edited"}}


def test_a_subject_on_white_may_be_brightened_but_not_given_another_shade(find, save, photo):
    product = Image.new("RGB", (400, 400), "white")
    product.paste(photo("coffee-1").resize((220, 220)), (90, 90), oval((220, 220)))
    save(product, "product.jpg")
    save(product.point(lambda level: 1.35 * level), "brighter.jpg")
    save(product.point(lambda level: 150 + level * 105 / 255), "pale.jpg")
    assert [{keeper, *copies} for keeper, copies in find().items()] == [
        {"product.jpg", "brighter.jpg"}
    ]


def test_a_dark_picture_is_found_with_the_black_corners_of_a_slight_turn(find, save, photo):
    image = photo("astronaut-1")
    image.paste("black", mask=ImageOps.invert(oval(image.size).filter(ImageFilter.MaxFilter(31))))
    save(image, "level.jpg")
    save(image.rotate(3, Image.Resampling.BICUBIC), "turned.jpg")
    assert len(find()) == 1


def test_a_wallpaper_with_one_word_has_a_copy_but_not_one_with_another_word(find, save):
    for word in ("focus", "locus"):
        image = Image.new("RGB", (1920, 1080))
        ImageDraw.Draw(image).text((1600, 950), word, "white", font_size=40)
        save(image, f"{word}.png")
    save(image.resize((1280, 720)), "small.jpg", quality=80)
    assert find() == {"locus.png": {"small.jpg": "edited"}}


def test_faint_pictures_that_differ_in_a_faint_word_are_not_copies(find, save):
    for word in ("alpha", "delta"):
        image = Image.new("L", (900, 600), 10)
        ImageDraw.Draw(image).text((100, 100), "the same faint words", 30, font_size=60)
        ImageDraw.Draw(image).text((100, 400), word, 30, font_size=40)
        save(image, f"{word}.png")
    assert find() == {}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_lookalikes_are_not_copies(kind, find, save, photo):
    for number in range(12 if kind.startswith(("drawings", "products", "blanks")) else 4):
        save(LOOKALIKES[kind](number, photo("cat-1")), f"{number}.png")
    assert find(series=True) == {}


def test_a_screenshot_has_copies_but_not_one_with_another_digit(find, save, photo):
    for minute in (1, 7):
        image = screenshot(0, photo("cat-1"))
        ImageDraw.Draw(image).text((1300, 20), f"10:4{minute}", "white", font_size=15)
        save(image, f"{minute}.png")
    save(image, "7 sent.jpg", quality=70)
    assert find() == {"7.png": {"7 sent.jpg": "edited"}}


def test_a_burst_is_a_series_with_the_sharpest_first(find, save, photo):
    for frame in (0, 2, 4):
        image = burst_frame(frame, photo("astronaut-1"))
        save(image if frame == 2 else image.filter(ImageFilter.GaussianBlur(1)), f"{frame}.jpg")
    assert find() == {}
    assert find(series=True) == {"2.jpg": {"0.jpg": "series", "4.jpg": "series"}}


def test_shots_from_a_tripod_differ_by_what_moved_or_by_their_light(find, save, photo):
    save(photo("cat-1"), "first.jpg", exif=taken_at("10:00:00"))
    save(photo("cat-1").point(lambda level: 0.9 * level), "second.jpg", exif=taken_at("10:00:01"))
    for frame in (1, 3):
        save(burst_frame(frame, photo("coffee-1")), f"{frame}.jpg")
    assert find() == {}
    assert len(find(series=True)) == 2


def test_equal_pixels_are_one_picture_whatever_the_dates_say(find, save, photo):
    save(photo("cat-1"), "camera.jpg", exif=taken_at("10:00:00"))
    save(photo("cat-1"), "redated.jpg", exif=taken_at("11:00:00"))
    save(photo("cat-1").reduce(2), "export.jpg", exif=taken_at("12:00:00"))
    assert [len(copies) for copies in find().values()] == [2]


def test_shots_that_differ_in_time_and_frame_are_not_opened(find, save, photo, checks):
    save(photo("cat-1"), "wide.jpg", exif=taken_at("10:00:00"))
    save(crop(0.9, photo("cat-1"), Random(0)), "close.jpg", exif=taken_at("10:00:01"))
    assert (find(), checks) == ({}, [])


def test_a_small_change_is_not_lost_in_the_quick_check_for_a_picture_saved_again(find, save, photo):
    save(image := photo("astronaut-1"), "before.jpg")
    image.paste(photo("coffee-1").resize((8, 8)), (100, 100))
    save(image, "after.jpg")
    assert find() == {}


def test_animations_with_one_first_frame_are_not_copies(find, save, photo):
    first = photo("cat-1")
    for name in ("coffee-1", "tissue-1"):
        save(first, f"{name}.gif", save_all=True, append_images=[photo(name).resize(first.size)])
    assert find() == {}


def test_identical_files_keep_the_plainest_name_and_links_do_not_count(find, save, photo, folder):
    path = save(photo("cat-1"), "cat.jpg")
    os.link(save(photo("coffee-1"), "coffee.jpg"), folder / "link.jpg")
    shutil.copy(path, folder / "cat (1).jpg")
    assert find() == {"cat.jpg": {"cat (1).jpg": "identical"}}


def test_a_raw_is_not_grouped_with_its_jpeg_and_is_never_a_copy(empty_library, find, save, photo):
    save(photo("cat-1"), "a.png")
    save(photo("cat-1"), "a.jpg")
    save(photo("coffee-1").reduce(2), "b.png")
    save(photo("coffee-1"), "other.jpg")
    assert len(find()) == 2
    with empty_library._store.writing() as connection:
        connection.exec_driver_sql("UPDATE contents SET format = 'RAW' WHERE format = 'PNG'")
    assert find(index=False) == {}


def test_likeness_does_not_chain(find, save, photo):
    """The middle is a crop of both sides, which are not copies of each other."""
    image = photo("astronaut-1")
    width, height = image.size
    for name, left, right in (("left", 0, 0.9), ("middle", 0.14, 0.9), ("right", 0.14, 1)):
        save(image.crop((left * width, 0, right * width, height)), f"{name}.jpg")
    assert find() == {"left.jpg": {"middle.jpg": "edited"}}


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (
            lambda image: crop(0.9, image, Random(0)).resize(
                (600, 600 * image.height // image.width)
            ),
            "uncropped",
        ),
        (lambda image: image.convert("L").resize((image.width * 2, image.height * 2)), "in color"),
        (lambda image: image.reduce(2), "most pixels"),
        (lambda image: ImageOps.expand(image, 20, "white"), "no border"),
    ],
)
def test_the_keeper_is_the_best_copy(spoil, why, empty_library, folder, save, photo):
    save(photo("cat-1"), "the best.jpg", quality=80)
    save(spoil(photo("cat-1")), "a.png")
    empty_library.index(folder)
    (group,) = empty_library.duplicates()
    assert (group.keep.path.name, group.why) == ("the best.jpg", why)


def test_groups_do_not_depend_on_the_order_of_indexing(tmp_path, folder, save, photo):
    for part, edits in (("a", ["mirrored", "gray"]), ("b", ["turned", "retoned"])):
        for edit in edits:
            save(EDITS[edit](photo("cat-1"), Random(0)), f"{part}/{edit}.jpg")
    found = []
    for order in ("ab", "ba"):
        with Library(tmp_path / f"{order}.db") as library:
            for part in order:
                library.index(folder / part)
            (group,) = library.duplicates()
        found.append([group.keep.path, *((copy.path, copy.score) for copy in group.copies)])
    assert found[0] == found[1]
    assert len(found[0]) == 4


def test_many_copies_make_one_group_with_two_checks_each(find, save, photo, checks):
    small = photo("cat-1").reduce(2)
    for quality in range(60, 90):
        save(small, f"whole {quality}.jpg", quality=quality)
        save(crop(0.8, small, Random(0)), f"part {quality}.jpg", quality=quality)
    (copies,) = find().values()
    assert len(copies) == 59
    assert len(checks) <= 2 * 59


def test_jpegs_that_differ_only_in_metadata_are_not_decoded(find, save, photo, checks):
    save(photo("cat-1"), "tagged.jpg", exif=taken_at("10:00:00"))
    stripped = save(photo("cat-1"), "a.jpg")
    stripped.write_bytes(stripped.read_bytes() + b"trailer")
    assert (find(), checks) == ({"tagged.jpg": {"a.jpg": "edited"}}, [])


def test_a_child_process_gives_what_a_thread_gives(monkeypatch, find, save, photo, checks):
    monkeypatch.setattr(finding, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_PAIRS_FOR_PROCESSES", 1)
    monkeypatch.setattr(workers, "BATCH_PAIRS", 1)
    for scene in (scenes := SCENES[:4]):
        save(photo(scene), f"{scene}.jpg")
        save(crop(0.8, photo(scene), Random(0)), f"{scene} part.jpg")
    assert find() == {f"{scene}.jpg": {f"{scene} part.jpg": "edited"} for scene in scenes}
    assert len(checks) < len(scenes)


def test_verdicts_are_remembered(find, save, photo, checks):
    save(photo("cat-1"), "cat.jpg")
    save(crop(0.8, photo("cat-1"), Random(0)), "small.jpg")
    assert find() == find() == {"cat.jpg": {"small.jpg": "edited"}}
    assert len(checks) == 1


@pytest.mark.parametrize("checked_before", [False, True])
def test_a_pair_with_an_offline_file_is_unchecked(
    checked_before, empty_library, folder, find, save, photo
):
    cat, coffee = save(photo("cat-1"), "cat.jpg"), save(photo("coffee-1"), "coffee.jpg")
    save(photo("cat-1").reduce(2), "small.jpg")
    shutil.copy(coffee, folder / "coffee 2.jpg")
    find() if checked_before else empty_library.index(folder)
    cat.unlink()
    coffee.unlink()
    assert find(index=False) == {
        "small.jpg": {"cat.jpg": "unchecked"},
        "coffee 2.jpg": {"coffee.jpg": "unchecked"},
    }
    assert not any(group.spare for group in empty_library.duplicates())


def test_the_archive_keeps_and_only_pairs_across_count(find, folder, save, photo):
    save(photo("cat-1").reduce(2), "archive/small cat.jpg")
    save(photo("cat-1"), "new/cat.jpg")
    shutil.copy(save(photo("coffee-1"), "archive/old coffee.jpg"), folder / "new/coffee.jpg")
    shutil.copy(folder / "new/coffee.jpg", folder / "archive/old coffee 2.jpg")
    shutil.copy(save(photo("tissue-1"), "new/tissue.jpg"), folder / "new/tissue 2.jpg")
    across = {"small cat.jpg": {"cat.jpg": "edited"}, "old coffee.jpg": {"coffee.jpg": "identical"}}
    assert find(against=folder / "archive") == across
    assert find(within=folder / "new", against=folder) == across
    assert find(within=folder / "new") == {"tissue.jpg": {"tissue 2.jpg": "identical"}}


def test_a_folder_that_is_not_indexed_is_refused(library, tmp_path):
    with pytest.raises(ImgsomError, match="No indexed pictures in"):
        library.duplicates(against=tmp_path / "elsewhere")


def test_not_copies_holds_through_renaming_and_forgetting(empty_library, folder, find, save, photo):
    cat, small = save(photo("cat-1"), "cat.jpg"), save(photo("cat-1").reduce(2), "small.jpg")
    twin = shutil.copy(coffee := save(photo("coffee-1"), "coffee.jpg"), folder / "twin.jpg")
    assert len(find()) == 2
    empty_library.not_copies(small, cat)
    empty_library.not_copies(coffee, twin)
    empty_library.forget(folder)
    small.rename(folder / "renamed.jpg")
    assert find(series=True) == {}


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (12, 9), (2000, 20)])
def test_pictures_of_odd_sizes_are_handled(size, find, save, photo):
    save(photo("cat-1").resize(size), "a.png")
    save(photo("cat-1").resize(size), "b.bmp")
    save(photo("coffee-1").resize(size), "other.png")
    assert "other.png" not in str(find(series=True))
