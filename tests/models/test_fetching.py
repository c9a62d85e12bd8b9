"""Downloading, converting and keeping a model: a toy one, from a hub that runs in this process."""

import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from huggingface_hub import constants

from imgsom import models
from imgsom.errors import ModelError
from imgsom.models import BUILT_IN, BuiltIn, ModelSpec, fetch_model, load_encoder, resolve_model
from imgsom.models.graph import Graph
from imgsom.models.spec import IMAGE_MODEL, Original

COMMIT = "c" * 40
CONTENT = np.random.default_rng(0).random((3, 170_000), np.float32).tobytes()
WEIGHTS = Original("weights.bin", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
TOY = ModelSpec("toy", WEIGHTS.sha256, 8, (0, 0, 0), (1, 1, 1), 8000)


def convert(originals, folder, report):
    matrix = np.fromfile(originals[WEIGHTS.name], np.float32).reshape(3, -1)[:, : TOY.dimensions]
    graph = Graph(folder / IMAGE_MODEL)
    colors = graph.add("ReduceMean", "pixels", axes=[2, 3], keepdims=0)
    graph.save({"pixels": [1, 3, 8, 8]}, graph.add("MatMul", colors, graph.constant(matrix)))
    report(1, 1)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        for name, value in self.server.extra_headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.status, server.content = [], 200, CONTENT
    server.extra_headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{WEIGHTS.sha256}"'}
    address = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_TOKEN", "secret")
    monkeypatch.setenv("IMGSOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models, "_encoders", {})
    monkeypatch.setitem(BUILT_IN, "toy", BuiltIn(TOY, "toys/toy", COMMIT, (WEIGHTS,), 1, convert))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / WEIGHTS.name).write_bytes(CONTENT)
    return tmp_path / "given"


def downloads(hub):
    return [path for command, path, _ in hub.requests if command == "GET"]


def failure(text="toy"):
    with pytest.raises(ModelError) as caught:
        resolve_model(str(text))
    (line,) = str(caught.value).splitlines()
    return line


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_the_pinned_revision_is_downloaded_once_with_progress_and_anonymously(hub, capfd):
    reports = []
    assert resolve_model("Toy", progress=lambda *report: reports.append(report)) == TOY
    stage = "Downloading toy (MB)"
    assert [reports[0], *reports[-2:]] == [(stage, 0, 2), (stage, 2, 2), ("Converting toy", 1, 1)]
    assert downloads(hub) == [f"/toys/toy/resolve/{COMMIT}/weights.bin"]
    assert "secret" not in str(hub.requests)
    assert capfd.readouterr() == ("", "")
    hub.requests.clear()
    resolve_model("toy")
    assert hub.requests == []


def test_telemetry_is_off_during_the_download_and_a_program_gets_its_settings_back(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    seen = {}
    fetch_model(TOY, lambda stage, *_: seen.update({stage: constants.HF_HUB_DISABLE_TELEMETRY}))
    assert seen == {"Downloading toy (MB)": True, "Converting toy": False}


def test_runs_at_the_same_time_share_one_download(hub):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fetch_model, [TOY] * 3))
    assert len(downloads(hub)) == 1


def test_loading_never_downloads_and_names_the_command(hub):
    with pytest.raises(ModelError, match=r"imgsom index --model toy$"):
        load_encoder(TOY)
    assert hub.requests == []


@pytest.mark.parametrize("name", ["image.onnx", "image.onnx.data", "manifest.json"])
def test_a_spoiled_model_is_made_again_from_the_hub_cache(hub, name, tmp_path):
    fetch_model(TOY)
    path = tmp_path / "cache" / "toy-1" / name
    whole = path.read_bytes()
    flip_a_bit(path)
    hub.requests.clear()
    assert load_encoder(TOY).dimensions == TOY.dimensions
    assert (path.read_bytes(), hub.requests) == (whole, [])


def test_the_download_can_go_once_it_is_converted(hub, tmp_path):
    fetch_model(TOY)
    shutil.rmtree(tmp_path / "hub")
    hub.status = 404
    assert resolve_model("toy") == TOY


def test_offline_mode_uses_the_hub_cache_or_says_that_it_is_on(hub, tmp_path, monkeypatch):
    fetch_model(TOY)
    hub.requests.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    shutil.rmtree(tmp_path / "cache")
    assert resolve_model("toy") == TOY
    shutil.rmtree(tmp_path / "cache")
    shutil.rmtree(tmp_path / "hub")
    assert "HF_HUB_OFFLINE is set" in failure()
    assert hub.requests == []


def test_a_wrong_download_is_refused_and_fetched_anew_next_time(hub):
    hub.content = CONTENT[::-1]
    assert "wrong hash" in failure()
    hub.content = CONTENT
    assert resolve_model("toy") == TOY


@pytest.mark.parametrize("answer", ["403 Forbidden", "404 Not Found", "503 Service Unavailable"])
def test_a_refusal_is_passed_on(hub, answer):
    hub.status = int(answer[:3])
    assert f"answered {answer}." in failure()


def test_a_page_in_place_of_the_hub_is_named(hub):
    hub.extra_headers = {}
    assert "does not answer like the hub" in failure()


def test_without_a_network_one_line_says_so_and_no_draft_is_left(hub, tmp_path):
    hub.shutdown()
    hub.server_close()
    assert "refused). Check the network" in failure()
    assert not any(path.is_dir() for path in (tmp_path / "cache").iterdir())


def test_a_disk_without_room_is_noticed_before_the_download(hub, monkeypatch):
    huge = replace(BUILT_IN["toy"], originals=(WEIGHTS._replace(size=10**18),))
    monkeypatch.setitem(BUILT_IN, "toy", huge)
    assert "MB free. Make room" in failure()
    assert downloads(hub) == []


@pytest.mark.parametrize(("name", "variable"), [("hub", "HF_HOME"), ("cache", "IMGSOM_CACHE")])
def test_a_cache_that_cannot_be_written_is_named(name, variable, tmp_path):
    (tmp_path / name).touch()
    assert str(tmp_path / name) in failure()
    assert variable in failure()


def test_an_interrupted_conversion_leaves_nothing_half_made(tmp_path):
    def interrupt(stage, done, total):
        if stage.startswith("Converting"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        resolve_model("toy", progress=interrupt)
    assert not any(path.is_dir() for path in (tmp_path / "cache").iterdir())


def test_a_folder_stands_for_the_hub(hub, folder):
    assert resolve_model(str(folder)) == TOY
    assert hub.requests == []


def test_a_folder_with_other_files_is_refused(folder):
    flip_a_bit(folder / WEIGHTS.name)
    assert "weights.bin is damaged" in failure(folder)
    (folder / WEIGHTS.name).unlink()
    assert "weights.bin (2 MB) from toys/toy" in failure(folder)


def test_a_forerunner_comes_along_by_name_and_is_never_downloaded_for_a_folder(
    hub, folder, monkeypatch
):
    toy = BUILT_IN["toy"]
    quick = replace(toy, spec=replace(TOY, name="quick"), repository="toys/quick")
    monkeypatch.setitem(BUILT_IN, "quick", quick)
    monkeypatch.setitem(BUILT_IN, "toy", replace(toy, spec=replace(TOY, forerunner=quick.spec)))
    assert (resolve_model(str(folder)).forerunner, hub.requests) == (None, [])
    assert resolve_model("toy").forerunner == quick.spec
    assert downloads(hub) == [f"/toys/quick/resolve/{COMMIT}/weights.bin"]
    assert resolve_model(str(folder)).forerunner == quick.spec


def test_the_model_that_the_first_release_cached_needs_no_download(hub, folder, tmp_path):
    convert({WEIGHTS.name: folder / WEIGHTS.name}, folder, lambda *_: None)
    model = onnx.load(folder / IMAGE_MODEL).SerializeToString()
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / f"toy-1-{hashlib.sha256(model).hexdigest()[:16]}.onnx").write_bytes(model)
    fetch_model(TOY)
    assert (load_encoder(TOY).dimensions, hub.requests) == (TOY.dimensions, [])
    hub.status = 404
    assert resolve_model("toy") == TOY
    hub.status = 200
    resolve_model("toy")  # asked for by name, it is converted anew
    assert (tmp_path / "cache" / "toy-1" / IMAGE_MODEL).exists()


def test_vectors_of_another_recipe_are_not_continued():
    with pytest.raises(ModelError, match="has changed"):
        fetch_model(replace(TOY, recipe=0))
