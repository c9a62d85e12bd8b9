import io
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pillow_heif
import pytest
from PIL import Image

from imgsom import Library
from imgsom.web.outside import Dropped, Outside
from imgsom.web.pictures import HEAD_START
from tests.support import FIXTURE_COUNT, names, run_process, save_crops

BYTES = {"Content-Type": "application/octet-stream"}


@pytest.fixture
def found(client):
    def found(**params):
        matches = client.get("search", params=params).raise_for_status().json()["matches"]
        return [os.path.basename(match["path"]) for match in matches]

    return found


def test_answers_are_those_of_the_library(found, library, photos, id_of):
    marks = {"like": id_of("cat-1.jpg"), "unlike": id_of("brick-1.jpg")}
    expected = library.similar(photos / "cat-1.jpg", 5, by="color", unlike=photos / "brick-1.jpg")
    assert found(**marks, by="color", k=5) == names(expected)
    expected = library.search(color="red:40%", name="*-1*", k=3)
    assert found(color="red:40%", name="-1", k=3) == names(expected) != []


def test_examples_combine_with_a_color_and_a_flaw(found, library, photos, id_of):
    Image.open(photos / "cat-2.jpg").point(lambda level: level // 12).save(photos / "dim.jpg")
    library.index()
    ranking = found(like=id_of("cat-1.jpg"))
    for narrowing in ({"color": "red:30%"}, {"flaw": "dark"}):
        passing = set(found(**narrowing))
        assert 0 < len(passing) < len(ranking)
        assert found(like=id_of("cat-1.jpg"), **narrowing) == [n for n in ranking if n in passing]


def test_without_a_model_text_finds_names_and_then_file_names(found, library, photos):
    library.label_picture(photos / "brick-1.jpg", "Cat's wall")
    assert found(text="CAT")[0] == "brick-1.jpg"
    assert found(text="CAT")[-4:] == [f"cat-{number}.jpg" for number in range(1, 5)]
    assert found(text="roc 2") == found(text="r*t-2.jpg") == ["rocket-2.jpg"]
    assert found(text="a/b") == found(text="[1]") == found(label="unheard") == []


def test_a_filter_says_what_it_could_not_judge(client, caplog):
    caplog.set_level("INFO", "imgsom")
    notes = client.get("search?after=2020").json()["notes"]
    assert notes == [f"Left out for having no date: {FIXTURE_COUNT} pictures."]
    assert client.get("search").json()["notes"] == []


def test_an_upload_finds_its_like_and_stays_in_memory(client, found, library, photos, cache):
    upload, before = io.BytesIO(), library.path.read_bytes()
    pillow_heif.from_pillow(Image.open(photos / "cat-1.jpg")).save(upload)
    example = client.post("outside", content=upload.getvalue(), headers=BYTES).json()
    assert found(**example)[0] == "cat-1.jpg"
    preview = client.get(f"outside/{example['outside']}")
    assert Image.open(io.BytesIO(preview.content)).format == "JPEG"
    assert library.path.read_bytes() == before
    assert len(list(cache.rglob("*.*"))) == HEAD_START  # of its matches


def test_only_the_latest_uploads_are_held():
    outside = Outside(capacity=25)
    keys = [outside.add(Dropped("", bytes([number]) * 10, b"")) for number in range(3)]
    assert [outside.get(key) is not None for key in keys] == [False, True, True]


def test_examples_that_are_gone_or_have_twins(client, found, library, photos, id_of):
    shutil.copy(photos / "cat-2.jpg", photos / "twin.jpg")
    marks = [id_of(f"cat-{number}.jpg") for number in range(1, 5)]
    (photos / "cat-3.jpg").unlink()
    library.index()
    (photos / "cat-4.jpg").write_text("no picture any more")
    examples = client.get("search", params={"like": marks}).json()["examples"]
    assert [example["name"] for example in examples] == ["cat-1.jpg", "cat-2.jpg", None, None]
    assert found(like=marks) == found(like=marks[:2]) != []
    assert "twin.jpg" not in found(like=marks) + found(like=marks[0], unlike=marks[1])
    assert found(like=marks[2]) == found(outside="forgotten") == []


def test_bad_requests_get_a_sentence(client):
    statuses = {
        "pictures/9999": 404,
        f"pictures/{2**64}": 400,
        "pictures/cat-1.jpg/jpeg/small": 400,
        "pictures/1/jpeg/huge": 400,
        "pictures/1/jpeg/small?stamp=../a": 400,
        "outside/forgotten": 404,
        "map?at=99,99": 400,
        "locate?seen=1&at=0,0&at=0,0&at=0,0&at=0,0&at=0,0&at=0,0": 400,
        "search?color=nonsense": 400,
        "search?flaw=ugly": 400,
        "search?after=soon": 400,
        "search?within=%00": 400,
        "search?within=/not/indexed": 404,
        "search?k=1000000": 400,
        f"search?like={2**64}": 400,
        "search?like=1&by=smell": 400,
        "copies?within=%00": 400,
    }
    for path, status in statuses.items():
        response = client.get(path)
        assert (response.status_code, list(response.json())) == (status, ["error"]), path
    for body in [b"", b"no picture"]:
        refusal = client.post("outside?name=notes.txt", content=body, headers=BYTES)
        assert "Cannot read notes.txt" in refusal.json()["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not text")
def test_a_file_name_of_any_bytes_is_served(client, library, photos):
    (folder := photos / os.fsdecode(b"f\xeate\t")).mkdir()
    (photos / "cat-1.jpg").rename(folder / os.fsdecode(b"\xff\x1b.jpg"))
    library.index()
    matches = client.get("search").json()["matches"]
    (odd,) = (match for match in matches if "\\udcff\x1b" in match["path"])
    assert client.get(f"pictures/{odd['id']}/jpeg/small").status_code == 200
    within = {"within": os.path.dirname(odd["path"])}
    assert client.get("search", params=within).json()["matches"] == [odd]


def test_a_name_does_not_land_on_a_neuron_that_training_changed(client, library):
    before = [cell for cell in library.map() if cell.count]
    library.train(seed=5)
    cell = next(c for c in before if library.picture(c.typical[0].id).neuron != c.neuron)
    body = {"name": "cats", "seen": [cell.typical[0].id]}
    assert client.put(f"neurons/{cell.neuron}/name", json=body).status_code == 409
    assert library.names() == []
    (now,) = client.get("locate", params={"at": str(cell.neuron), "seen": body["seen"]}).json()
    client.put(f"neurons/{now}/name", json=body).raise_for_status()
    assert library.picture(cell.typical[0].id).label == "cats"


def test_an_emptied_neuron_is_not_named(client, library):
    cell = next(cell for cell in library.map() if cell.count)
    library.forget(*(match.path for match in library.search(neuron=cell.neuron)))
    body = {"name": "cats", "seen": [match.id for match in cell.typical]}
    assert client.put(f"neurons/{cell.neuron}/name", json=body).status_code == 409
    assert library.names() == []


def test_pictures_are_located_on_inner_maps(library, crowd):
    outer = max(library.map(), key=lambda cell: cell.count)
    for inner in (cell for cell in library.map(zoom=[outer.neuron]) if cell.count):
        seen = [10**9, *(match.id for match in inner.typical)]
        assert library.locate(seen, depth=2) == [outer.neuron, inner.neuron]


def test_the_version_follows_every_change_and_nothing_else(client, library, other, photos):
    def replace_the_file():
        library.path.unlink()
        with Library(library.path) as anew:
            anew.index(save_crops(photos.with_name("crops"), 5))

    versions = [client.get("status").json()["version"]]
    for change in (library.train, other.train, replace_the_file):
        client.get("search").raise_for_status()
        assert client.get("status").json()["version"] == versions[-1]
        change()
        versions.append(client.get("status").json()["version"])
    assert len(set(versions)) == 4
    assert client.get("info").json()["pictures"] == 5


def test_ten_clients_get_right_answers_while_index_runs(client, library, photos, id_of):
    save_crops(photos, 3 * FIXTURE_COUNT)
    cat = id_of("cat-1.jpg")
    thumbnail = client.get(f"pictures/{cat}/jpeg/small").content

    def visit(number):
        def get(path):
            return client.get(path).raise_for_status()

        client.patch(
            "names", json={"ids": [number + 1], "add": f"name {number}"}
        ).raise_for_status()
        totals = []
        while not totals or not indexing.done():
            totals.append(sum(cell["count"] for cell in get("map").json()))
            scores = [match["score"] for match in get(f"search?like={cat}&k=9").json()["matches"]]
            assert scores == sorted(scores, reverse=True)
            assert len(scores) == 9
            assert get(f"pictures/{cat}/jpeg/small").content == thumbnail
        assert totals == sorted(totals)
        assert FIXTURE_COUNT <= totals[0] <= totals[-1] <= 4 * FIXTURE_COUNT

    with ThreadPoolExecutor(11) as pool:
        indexing = pool.submit(run_process, "index", "--db", library.path)
        list(pool.map(visit, range(10)))
    assert indexing.result().returncode == 0
    info = client.get("info").json()
    assert info["pictures"] == 4 * FIXTURE_COUNT
    assert set(info["names"]) == {f"name {number}" for number in range(10)}
