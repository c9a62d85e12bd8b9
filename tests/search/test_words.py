"""Search by words. Two toy models stand for the real ones, which the last test has."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from imgsom import Library, models
from imgsom.errors import ModelError
from imgsom.features.blocks import unit
from imgsom.images.decode import decode
from imgsom.indexing import run
from imgsom.models import BUILT_IN, SIGLIP, BuiltIn, ModelSpec, fetch_model, load_encoder
from imgsom.models.spec import IMAGE_MODEL
from imgsom.queries import words
from imgsom.search import estimates, index
from tests.support import COMMAND, FIXTURE_COUNT, FIXTURES, group, save_crops, save_encoder

QUICK = ModelSpec("quick", "1" * 64, 32, (0.5,) * 3, (0.5,) * 3, 24 + 30)
SLOW = ModelSpec("slow", "2" * 64, 32, (0.5,) * 3, (0.5,) * 3, 24 + 40, forerunner=QUICK)
CROPS = 240


def toy_meanings():
    """A sample picture's name means what sets it apart from the others."""
    samples = {group(p): load_encoder(SLOW).encode(decode(p)) for p in FIXTURES.glob("*-1.jpg")}
    return dict(zip(samples, np.linalg.pinv(np.array([*samples.values()]), 0.003).T, strict=True))


@pytest.fixture
def toys(monkeypatch, tmp_path):
    def toy(spec, **options):
        def convert(originals, folder, report):
            save_encoder(folder / IMAGE_MODEL, spec.dimensions - 24)

        monkeypatch.setitem(BUILT_IN, spec.name, BuiltIn(spec, "", "", (), 1, convert, **options))

    monkeypatch.setenv("IMGSOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models, "_encoders", {})
    monkeypatch.setattr(models, "_text_encoders", {})
    monkeypatch.setattr(estimates, "LEAST_FIRST_ROUND", 40)
    meanings = {}
    toy(QUICK)
    toy(SLOW, load_text_encoder=lambda _: lambda text: meanings.get(text, np.full(64, 1e-3)))
    fetch_model(SLOW)
    meanings |= toy_meanings()
    for vector in meanings.values():
        vector /= np.linalg.norm(vector)


@pytest.fixture
def crops(tmp_path):
    return save_crops(tmp_path / "crops", CROPS)


def groups(found):
    return [group(match.path) for match in found]


def test_a_sample_makes_all_searchable_and_later_runs_make_it_exact(
    toys, empty_library, crops, decoded, imgsom
):
    library = empty_library
    assert library.index(crops, model="slow", exact=40).estimated == CROPS - 40
    found = library.search("rocket", k=15)
    assert groups(found) == ["rocket"] * 15
    assert {match.estimated for match in found} == {True, False}
    assert f"For {CROPS - 40} of {CROPS} pictures" in imgsom("search", "rocket").stderr
    decoded.clear()
    assert library.index().estimated == library.info().estimated == 0
    assert len(decoded) == len(set(decoded)) == CROPS - 40
    assert "estimate" not in imgsom("search", "rocket").stderr
    text = models.embed_texts(SLOW, ["rocket"])[0]
    for match in library.search("rocket", k=5):
        exact = load_encoder(SLOW).encode(decode(match.path, 32)) @ text
        assert (match.score, match.estimated) == (pytest.approx(exact, abs=0.01), False)


def test_pages_agree_while_estimates_are_revised(toys, empty_library, crops, monkeypatch):
    monkeypatch.setattr(estimates, "MOST_REVISED", 30)
    monkeypatch.setattr(words, "SPARE", 0)
    empty_library.index(crops, model="slow", exact=40)
    for text in ("rocket", "cat"):
        pages = [m for at in range(0, 80, 8) for m in empty_library.search(text, k=8, offset=at)]
        assert [m.path for m in pages] == [m.path for m in empty_library.search(text, k=80)]


def test_vectors_of_a_square_input_outlast_a_narrower_default(toys, library, decoded, monkeypatch):
    library.index(model="quick")
    narrow = replace(QUICK, short_side=QUICK.size)  # all that the toy takes, but another identity
    for spec in (narrow, replace(SLOW, forerunner=narrow)):
        monkeypatch.setitem(BUILT_IN, spec.name, replace(BUILT_IN[spec.name], spec=spec))
    decoded.clear()
    library.index(model="quick")
    library.index(model="slow", exact=0)
    assert decoded == []


def test_after_the_sample_the_newest_come_first(toys, empty_library, crops, decoded):
    paths = sorted(crops.iterdir())
    for day, path in enumerate(paths):
        os.utime(path, (day * 86400,) * 2)
    empty_library.index(crops, model="slow", exact=0)
    decoded.clear()
    empty_library.index(exact=40)
    sample = set(decoded)
    assert len(set(map(group, sample))) == 12
    decoded.clear()
    empty_library.index(exact=5)
    assert set(decoded) == set([path.name for path in paths if path.name not in sample][-5:])


def test_stopping_loses_nothing_and_queries_work_all_along(
    toys, empty_library, crops, decoded, monkeypatch
):
    monkeypatch.setattr(run, "COMMIT_SECONDS", 0)

    def stop_in_second_round(stage, done, total):
        with Library(empty_library.path) as other:
            if stage == "Reading pictures for words" and other.info().reads_words:
                assert groups(other.search("retina", k=3)) == ["retina"] * 3
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty_library.index(crops, model="slow", progress=stop_in_second_round)
    left = empty_library.info().estimated
    decoded.clear()
    empty_library.index()
    assert 0 < len(decoded) == left < CROPS - 40


def test_words_combine_with_filters_colors_and_other_words(toys, empty_library, crops, monkeypatch):
    library = empty_library
    library.index(crops, model="slow", exact=60)
    assert groups(library.search("rocket", name="c*", k=99)).count("rocket") == 0
    assert groups(library.search("rocket", color="blue", k=3)) == ["rocket"] * 3
    assert "rocket" not in groups(library.search(not_text="rocket", k=100))
    assert set(groups(library.search("rocket", diverse=True, k=2))) == {"rocket"}
    assert not library.search("rocket", flaw="blank")
    pages = [m for at in (0, 7) for m in library.search("retina", k=7, offset=at)]
    assert pages == list(library.search("retina", k=14))
    filtered = library.search("rocket", name="r*", k=5)
    monkeypatch.setattr(index, "SMALL", 0)
    for _ in ("as the codes are read", "by their top bits in memory"):
        assert [m.path for m in pages] == [m.path for m in library.search("retina", k=14)]
    assert filtered == library.search("rocket", name="r*", k=5)


def test_words_steer_similar(toys, library, photos):
    library.index(model="slow")

    def rank(**options):
        return groups(library.similar(photos / "cat-1.jpg", 99, **options)).index("rocket")

    assert rank(text="rocket") < rank()


def test_nothing_that_fits_is_said(toys, library, imgsom):
    library.index(model="slow")
    result = imgsom("search", "a", "unicorn", "-k", 2)
    assert (result.stdout.count("weak"), "Nothing fits" in result.stderr) == (2, True)
    assert library.search("a unicorn", k=2)._repr_html_().count("weak 0.") == 2


def test_going_back_to_the_quick_model_computes_nothing(toys, library, photos, decoded):
    library.index(model="slow")
    decoded.clear()
    library.index(model="quick")
    assert (decoded, library.info().reads_words) == ([], False)
    assert groups(library.similar(photos / "rocket-1.jpg", 1, by="subject")) == ["rocket"]


def test_without_the_model_one_line_says_how_to_add_it(library, imgsom):
    for command in (["search", "a dog"], ["similar", "photos/cat-1.jpg", "--text", "at night"]):
        assert "imgsom index --model siglip" in imgsom.error(*command)
    assert "--model siglip" in imgsom.error("index", "--exact", 5, status=2)


def test_off_a_terminal_the_first_index_only_mentions_the_model(imgsom, photos):
    assert "--model siglip" in imgsom("index", photos).stderr
    assert "--model" not in imgsom("index", photos).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_on_a_terminal_the_first_index_asks_once(photos, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    arguments = [*COMMAND[1:], "index", str(photos), "--db", str(tmp_path / "new.db")]
    child = pexpect.spawn(COMMAND[0], arguments, encoding="utf-8", timeout=120)
    child.expect(rf"{FIXTURE_COUNT} pictures\?.*Words.*Downloads 1\.[0-9] GB.*minute.*Choose")
    child.sendline("")
    child.expect(f"{FIXTURE_COUNT} added")
    child.close()
    again = pexpect.run(COMMAND[0] + " " + " ".join(arguments), encoding="utf-8", timeout=120)
    assert "unchanged" in again


def test_the_most_instructive_rows_are_those_of_a_plain_greedy_search():
    quick = unit(np.random.default_rng(0).normal(0.5, 1, (80, 6)))
    vectors = unit(quick - quick.mean(axis=0))
    nearness = (vectors @ vectors.T).clip(0) ** 2
    worth, known = 1 / np.linalg.norm(nearness, axis=0), [0, 1, 2]
    for _ in range(10):
        known.append(max(range(80), key=lambda row: nearness[[*known, row]].max(axis=0) @ worth))
    assert estimates.most_instructive(quick, np.arange(80) < 3, 10) == known[3:]


def test_a_common_subject_does_not_crowd_rare_ones_out_of_the_sample():
    subjects = np.repeat(np.arange(12), [300, 300, *[3] * 10])
    quick = np.eye(64)[subjects] + np.random.default_rng(0).normal(0, 0.08, (630, 64))
    assert len(set(subjects[estimates.most_instructive(quick, subjects < 0, 14)])) == 12


def test_a_group_rises_or_falls_with_those_of_it_that_were_seen():
    random = np.random.default_rng(0)
    vectors = unit(np.repeat(np.eye(2, 32), 20, axis=0) + random.normal(0, 0.1, (40, 32)))
    seen, scores = np.arange(40) % 20 < 2, random.normal(0.08, 0.01, 40)
    scores[seen] = 0.14, 0.13, 0.03, 0.02
    revised = estimates.revised(scores, vectors, seen)
    assert revised[:20].min() > revised[20:].max()
    assert np.array_equal(revised[seen], scores[seen])


def test_siglip_finds_pictures_by_words_in_several_languages(library):
    try:
        (fetch_model if os.environ.get("CI") else load_encoder)(SIGLIP)
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    library.index(model="siglip")
    for text, expected in {"a cup of coffee": "coffee", "Katze": "cat", "ракета": "rocket"}.items():
        assert groups(library.search(text, k=2)) == [expected] * 2
    assert not library.search("a cup of coffee")[0].weak
    assert all(match.weak for match in library.search("a giraffe"))
    gray_cat = Image.open(FIXTURES / "cat-1.jpg").convert("L")
    assert groups(library.similar(gray_cat, 3)) == ["cat"] * 3
