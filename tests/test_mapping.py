import numpy as np
import pytest

from imgsom import Library
from imgsom.errors import UsageError
from imgsom.indexing import run, workers
from imgsom.mapping import fit_map
from imgsom.search import fitting
from tests.support import FIXTURE_COUNT, group, save_crops


def places(library):
    return {match.path: match.neuron for match in library.search()}


@pytest.mark.parametrize("options", [{}, {"rule": "mfd"}, {"features": "generation5"}])
def test_a_neuron_holds_crops_of_one_photo(empty_library, tmp_path, options):
    empty_library.index(save_crops(tmp_path / "crops", 240))
    empty_library.train(**options)
    cells = empty_library.map(typical=99)
    pure = sum(cell.count for cell in cells if len({group(m.path) for m in cell.typical}) == 1)
    assert pure >= (120 if options.get("features") else 220)


def test_a_seed_repeats_and_options_are_remembered(library):
    library.train(size=(3, 5), seed=4)
    first = places(library)
    assert library.train(seed=5).size == (3, 5)
    assert places(library) != first
    library.train(seed=4)
    assert places(library) == first
    assert [cell.neuron for cell in library.map()][-1] == (2, 4)


def test_the_map_does_not_depend_on_workers_or_batches(library, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "COMMIT_SECONDS", 0)
    with Library(tmp_path / "other.db") as other:
        other.index(photos, workers=1)
        assert places(other) == places(library)


def test_processes_give_what_threads_give(library, photos, tmp_path, monkeypatch, decoded):
    monkeypatch.setattr(workers, "LEAST_FILES_FOR_PROCESSES", 1)
    with Library(tmp_path / "other.db") as other:
        other.index(photos, workers=2)
        assert other.similar(photos / "cat-1.jpg", 99) == library.similar(photos / "cat-1.jpg", 99)
    assert len(decoded) < FIXTURE_COUNT  # the others in a child


def test_a_few_new_pictures_join_the_map_and_many_renew_it(library, photos, imgsom):
    before = places(library)
    assert "trained again" not in imgsom("index", save_crops(photos / "few", 5)).stderr
    assert before.items() < places(library).items()
    assert "trained again" in imgsom("index", save_crops(photos / "many", 60, seed=1)).stderr


def test_a_large_library_has_its_final_map_after_a_sample(empty_library, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "SAMPLE", 64)
    for name in "abc":
        save_crops(tmp_path / "all" / name, 80, seed=ord(name))
    early = {}

    def look(stage, done, total):
        if stage == "Describing pictures" and done > 64 and not early:
            early.update(places(empty_library))

    empty_library.index(tmp_path / "all", progress=look)
    empty_library.index()
    assert {path.parent.name for path in early} == set("abc")
    assert len(early) == 64
    assert early.items() < places(empty_library).items()


def test_neurons_between_distinct_groups_get_pictures_too():
    random = np.random.default_rng(0)
    vectors = np.repeat(np.eye(64)[:10], 100, axis=0) + random.normal(0, 0.05, (1000, 64))
    homes = fit_map(vectors.astype(np.float32), (7, 7), "look").predict(vectors)
    assert len(set(homes)) >= 47
    assert len(set(zip(homes, np.arange(1000) // 100, strict=True))) == len(set(homes))


def test_a_neuron_opens_as_a_map_of_its_own(library):
    library.train(size=(1, 1))
    inner = library.map(zoom=[(0, 0)])
    assert (len(inner), sum(cell.count for cell in inner)) == (49, FIXTURE_COUNT)
    fullest = max(inner, key=lambda cell: cell.count)
    assert len(library.search(neuron=fullest.neuron, zoom=[(0, 0)])) == fullest.count


def test_a_few_new_pictures_leave_an_inner_map_as_it_is(library, photos):
    def inner():
        return {m.path: cell.neuron for cell in library.map(zoom=[(0, 0)]) for m in cell.typical}

    library.index(save_crops(photos / "many", 66 - FIXTURE_COUNT))
    library.train(size=(1, 1))
    before = inner()
    library.index(save_crops(photos / "few", 5, seed=1))
    assert all(before.get(path, neuron) == neuron for path, neuron in inner().items())


@pytest.mark.parametrize(
    "options", [{"size": (0, 7)}, {"size": (7, 999)}, {"rule": "x"}, {"features": "x"}]
)
def test_wrong_options_change_nothing(library, options):
    before = library.path.read_bytes()
    with pytest.raises(UsageError):
        library.train(**options)
    assert library.path.read_bytes() == before


def test_training_changes_no_score_and_lets_others_write_meanwhile(library, photos):
    def scores():
        return {m.path: m.score for m in library.similar(photos / "cat-1.jpg", 99)}

    def add_more(stage, done, total):
        with Library(library.path) as other:
            other.index(save_crops(photos / "more", 3))

    before = scores()
    library.train(size=(2, 3), progress=add_more)
    assert before.items() < scores().items()
    assert sum(cell.count for cell in library.map()) == FIXTURE_COUNT + 3
    assert all(match.neuron < (2, 3) for match in library.search())


def test_training_starts_over_if_another_run_fits_the_spaces_meanwhile(library, photos):
    def add_many(stage, done, total):
        with Library(library.path) as other:
            other.index(save_crops(photos / "more", 60))

    assert library.train(size=(2, 3), progress=add_many).size == (2, 3)
    assert sum(cell.count for cell in library.map()) == FIXTURE_COUNT + 60
