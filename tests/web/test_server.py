import queue
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest

from imgsom import errors
from imgsom.web.server import Server, opened_in_browser
from tests.support import COMMAND


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_serve_prints_its_address_and_stops_quietly(library):
    command = [*COMMAND, "serve", "--no-open", "--db", library.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            origin, token = process.stdout.readline().strip().split("/#token=")
            response = httpx.get(f"{origin}/api/map?token={token}", trust_env=False, timeout=60)
        finally:
            process.send_signal(signal.SIGINT)
        assert len(process.stderr.readlines()) == 1
    assert origin.startswith("http://127.0.0.1:")
    assert (len(response.json()), process.returncode) == (49, 130)


def test_serve_needs_an_index(imgsom):
    assert "No index at" in imgsom.error("serve", "--no-open")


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
