import io
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pillow_heif
import pytest
from PIL import Image

from tests.support import COMMAND, FIXTURE_COUNT

BYTES = {"Content-Type": "application/octet-stream"}


def ids(matches):
    return [match["id"] for match in matches]


def test_answers_are_those_of_the_library(client, library, photos, id_of):
    params = {"like": id_of("cat-1.jpg"), "unlike": id_of("brick-1.jpg"), "by": "color", "k": 5}
    expected = library.similar(photos / "cat-1.jpg", 5, by="color", unlike=photos / "brick-1.jpg")
    assert ids(client.get("similar", params=params).json()["matches"]) == [m.id for m in expected]
    expected = library.search(color="#c62f2a:40%", k=3, offset=1)
    found = client.get("search", params={"color": "#c62f2a:40%", "k": 3, "offset": 1}).json()
    assert ids(found) == [match.id for match in expected]


def test_an_upload_finds_its_like_and_is_not_kept(client, library, photos, cache, id_of):
    upload, before = io.BytesIO(), library.path.read_bytes()
    pillow_heif.from_pillow(Image.open(photos / "cat-1.jpg")).save(upload)
    found = client.post("similar", content=upload.getvalue(), headers=BYTES).json()
    assert ids(found["matches"])[0] == id_of("cat-1.jpg")
    preview = client.post("preview", content=upload.getvalue(), headers=BYTES)
    assert Image.open(io.BytesIO(preview.content)).format == "JPEG"
    assert library.path.read_bytes() == before
    assert not cache.exists()


def test_bad_requests_get_a_sentence(client):
    statuses = {
        "pictures/9999": 404,
        f"pictures/{2**64}": 400,
        "pictures/cat-1.jpg/jpeg/small": 400,
        "pictures/1/jpeg/huge": 400,
        "map?zoom=99,99": 400,
        "search?color=nonsense": 400,
        "search?k=100000": 400,
        "search?offset=-1": 400,
        "similar": 400,
        f"similar?like={2**64}": 400,
        "similar?like=1&by=smell": 400,
    }
    for path, status in statuses.items():
        response = client.get(path)
        assert (response.status_code, list(response.json())) == (status, ["error"]), path
    for body in [b"", b"no picture"]:
        assert client.post("similar", content=body, headers=BYTES).status_code == 422


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not text")
def test_a_file_name_of_any_bytes_is_served(client, library, photos):
    (photos / "cat-1.jpg").rename(photos / os.fsdecode(b"\xff\x1b.jpg"))
    library.index()
    (odd,) = (match for match in client.get("search").json() if "\\udcff\\x1b" in match["path"])
    assert client.get(f"pictures/{odd['id']}/jpeg/small").status_code == 200


def test_a_name_does_not_land_on_a_neuron_that_training_changed(client, library):
    before = [cell for cell in library.map() if cell.count]
    library.train(seed=5)
    cell = next(c for c in before if library.picture(c.typical[0].id).neuron != c.neuron)
    body = {"name": "cats", "seen": [cell.typical[0].id]}
    assert client.put(f"neurons/{cell.neuron}/name", json=body).status_code == 409
    assert library.names() == []
    now = library.picture(cell.typical[0].id).neuron
    assert client.put(f"neurons/{now}/name", json=body).json() == {"label": "cats"}
    assert client.put(f"neurons/{now}/name", json=body | {"name": ""}).json() == {"label": None}


def test_other_requests_go_on_while_copies_are_sought(client, library, monkeypatch):
    finish = threading.Event()

    def slow_search(progress):
        progress("Comparing", 1, 2)
        finish.wait()
        return []

    monkeypatch.setattr(library, "duplicates", slow_search)
    assert client.get("copies").status_code == 202
    assert client.get("map").status_code == 200
    assert client.get("copies").json() == {"stage": "Comparing", "done": 1, "total": 2}
    finish.set()
    assert client.get("copies").json()["groups"] == []


def test_twenty_clients_get_right_answers_while_index_runs(client, library, photos, id_of):
    for path in list(photos.glob("*.jpg")):
        for turn in (90, 180, 270):
            Image.open(path).rotate(turn).save(photos / f"{path.stem}-{turn}.jpg")
    cat = id_of("cat-1.jpg")
    thumbnail = client.get(f"pictures/{cat}/jpeg/small").content

    def visit(number):
        def get(path):
            return client.get(path).raise_for_status()

        teach = client.put(f"pictures/{number + 1}/name", json={"name": f"name {number}"})
        teach.raise_for_status()
        totals = []
        while not totals or indexing.poll() is None:
            totals.append(sum(cell["count"] for cell in get("map").json()))
            scores = [match["score"] for match in get(f"similar?like={cat}&k=9").json()["matches"]]
            assert scores == sorted(scores, reverse=True)
            assert len(scores) == 9
            assert get(f"pictures/{cat}/jpeg/small").content == thumbnail
        assert totals == sorted(totals)
        assert FIXTURE_COUNT <= totals[0] <= totals[-1] <= 4 * FIXTURE_COUNT

    command = [*COMMAND, "index", "--db", library.path]
    with subprocess.Popen(command) as indexing, ThreadPoolExecutor(20) as pool:
        list(pool.map(visit, range(20)))
    assert indexing.returncode == 0
    assert client.get("info").json()["pictures"] == 4 * FIXTURE_COUNT
    assert set(client.get("names").json()) == {f"name {number}" for number in range(20)}
