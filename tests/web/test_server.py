import queue
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest

from imgsom import errors
from imgsom.models import BUILT_IN
from imgsom.web.server import Server, opened_in_browser
from tests.support import COMMAND, FIXTURE_COUNT, save_crops


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_serve_indexes_a_folder_prints_its_address_and_stops_quietly(photos, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('A stray file was taken for a module.')")
    command = [COMMAND[0], "-P", *COMMAND[1:], "serve", "photos", "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            origin, token = process.stdout.readline().strip().split("/#token=")
            with httpx.Client(base_url=origin, params={"token": token}, trust_env=False) as client:
                job = finished_job(client, "api/status")
                cells = client.get("api/map").json()
        finally:
            process.send_signal(signal.SIGINT)
        assert len([line for line in process.stderr if "Compiling" not in line]) == 1
    assert origin.startswith("http://127.0.0.1:")
    assert job["counts"]["added"] == sum(cell["count"] for cell in cells) == FIXTURE_COUNT
    assert process.returncode == 130


def finished_job(client, path="status"):
    while (job := client.get(path, timeout=60).json()["job"])["running"]:
        time.sleep(0.05)
    return job


def test_serve_needs_an_index_or_a_folder(imgsom, tmp_path):
    assert "No index at" in imgsom.error("serve", "--no-open")
    assert "does not exist" in imgsom.error("serve", "nowhere", "--no-open")
    assert list(tmp_path.iterdir()) == []


def test_a_stopped_job_is_no_error_and_the_next_takes_on_its_folders(server, client, tmp_path):
    server.indexer.start([save_crops(tmp_path / "more", 3)])
    client.delete("index")
    assert finished_job(client)["error"] is None
    client.post("index", json={})
    assert finished_job(client)["counts"]["added"] == 3


def test_a_model_is_offered_with_its_size_and_needs_a_request(server, client, monkeypatch):
    asked = []
    monkeypatch.setattr(server.indexer, "start", lambda model: asked.append(model))
    offers = {model["name"]: model["bytes"] for model in client.get("info").json()["models"]}
    assert offers["siglip"] == BUILT_IN["siglip"].download_bytes + offers["mobilenet"]
    assert client.post("index", json={"model": "/some/file.onnx"}).status_code == 400
    assert asked == []
    client.post("index", json={"model": "siglip"})
    assert asked == ["siglip"]


def test_a_taken_port_is_explained(server, library):
    with pytest.raises(errors.ImgsomError, match="--port"):
        Server(library, urlsplit(server.origin).port)


def test_a_browser_from_a_snap_is_given_a_file_that_it_may_read(monkeypatch, tmp_path):
    (tmp_path / "snap").mkdir()
    opened = queue.Queue()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", opened.put)
    with opened_in_browser("/"):
        page = Path(url2pathname(urlsplit(opened.get(timeout=30)).path))
        assert page.relative_to(tmp_path).parts[0].startswith("imgsom-")
    assert not page.parent.exists()


def test_the_browser_is_given_a_private_file_and_not_the_token(monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with opened_in_browser("/#token=abracadabra"):
        argument = opened.get(timeout=30)
        page = Path(url2pathname(urlsplit(argument).path))
        assert "abracadabra" not in argument
        assert "abracadabra" in page.read_text()
        assert sys.platform == "win32" or page.parent.stat().st_mode & 0o077 == 0
    assert not page.exists()
