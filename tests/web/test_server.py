import os
import queue
import signal
import socket
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest

from imgsom import errors
from imgsom.models import BUILT_IN
from imgsom.web.server import Server, opened_in_browser
from tests.support import COMMAND, FIXTURE_COUNT, save_crops
from tests.web.support import PATIENCE, answer, eventually, running


@pytest.fixture
def serve(tmp_path):
    """Runs the command with a browser that does nothing, and gives it and a client."""

    @contextmanager
    def serve(*arguments):
        command = [COMMAND[0], "-P", *COMMAND[1:], "serve", *arguments]
        settings = os.environ | {"BROWSER": "true", "TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
        with (
            (printed := tmp_path / "printed").open("w") as file,
            running(command, cwd=tmp_path, env=settings, stdout=file, stderr=PIPE) as process,
        ):
            origin, token = eventually(printed.read_text).strip().split("/#token=")
            options = {"params": {"token": token}, "timeout": PATIENCE, "trust_env": False}
            with httpx.Client(base_url=f"{origin}/api", **options) as client:
                yield process, client

    if sys.platform == "win32":
        pytest.skip("These tests send signals.")
    return serve


def test_serve_indexes_a_folder_prints_its_address_and_stops_quietly(serve, photos, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('A stray file was taken for a module.')")
    with serve("photos", "--no-open") as (process, client):
        job, cells = finished_job(client), client.get("map").json()
        with socket.create_connection((client.base_url.host, client.base_url.port)) as slow:
            head = f"POST /api/outside?{client.params} HTTP/1.1", "Host: localhost"
            slow.sendall("\r\n".join([*head, "Content-Length: 9", "", "half"]).encode())
            client.get("status")  # by now, the upload is under way
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=PATIENCE)[1].splitlines()
    assert len([line for line in said if b"Compiling" not in line]) == 1
    assert client.base_url.host == "127.0.0.1"
    assert job["counts"]["added"] == sum(cell["count"] for cell in cells) == FIXTURE_COUNT
    assert process.returncode == 130


def test_closing_the_terminal_leaves_nothing_behind(serve, photos, tmp_path):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    with serve("photos") as (process, client):
        signal.signal(signal.SIGHUP, before)
        client.get("status")
        assert len(list(tmp_path.glob("imgsom-*/open.html"))) == 1
        process.send_signal(signal.SIGHUP)
        said = process.communicate(timeout=PATIENCE)[1]  # the indexer holds this pipe too
    assert b"Traceback" not in said
    assert list(tmp_path.glob("imgsom-*")) == []


def finished_job(client):
    return answer(client, "status", until=lambda status: not status["job"]["running"])["job"]


def test_serve_needs_an_index_or_a_folder(imgsom, tmp_path, monkeypatch):
    monkeypatch.setattr(Server, "run", lambda _: pytest.fail("It would have served for ever."))
    monkeypatch.setattr("imgsom.web.indexer._PATIENCE_SECONDS", 0.01)  # as on a busy machine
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
