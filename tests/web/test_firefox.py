"""The main path in Firefox, driven over its own Marionette protocol."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import closing

import pytest

from tests.web.support import PATIENCE, eventually, running

ENTER, ESCAPE, RIGHT = "\ue006", "\ue00c", "\ue014"
PREFERENCES = {
    "marionette.port": 0,
    # It is to reach the test's server and nothing else.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self._replies = self._socket.makefile("rb")
        self._read()
        self.send("NewSession")

    def close(self):
        self._replies.close()
        self._socket.close()

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._read()
        assert error is None, error
        return result.get("value")

    def _read(self):
        length = b"".join(iter(lambda: self._replies.read(1) or b":", b":"))
        return json.loads(self._replies.read(int(length)))

    def press(self, keys):
        actions = [{"type": step, "value": key} for key in keys for step in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def shows(self, selector, text=""):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"

        def is_shown():
            return any(
                text in one for one in self.send("ExecuteScript", script=script, args=[selector])
            )

        eventually(is_shown)


@pytest.fixture
def firefox(tmp_path):
    path = next(filter(None, map(shutil.which, ["firefox-esr", "firefox"])), None)
    if path is None:
        pytest.skip("This test needs firefox on PATH.")
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{key}", {json.dumps(value)});\n' for key, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(command, env=os.environ | {"HOME": str(profile)}, **quiet):
        written = profile / "MarionetteActivePort"
        port = eventually(lambda: written.exists() and written.read_text())
        with closing(Firefox(int(port))) as firefox:
            yield firefox


def test_search_look_name_and_set_aside(firefox, server, library, other, photos):
    firefox.send("Navigate", url=server.url)
    firefox.shows(".mosaic .cell")
    firefox.press(f"/rocket{ENTER}")
    firefox.shows("h1", "rocket")
    firefox.press(f"{ESCAPE} {ENTER}")
    firefox.shows(".viewer h1", "rocket-1.jpg")
    firefox.press(f"{RIGHT}nlaunch{ENTER}")
    firefox.shows(".viewer .fact", "launch")
    assert library.whatis(photos / "rocket-2.jpg").name == "launch"
    firefox.press(ESCAPE)
    firefox.shows(".tile a[title='rocket-1.jpg']:focus")
    firefox.press("m")
    firefox.shows(".examples h1", "rocket-1.jpg")

    for path in {*photos.iterdir()} - {photos / "cat-1.jpg"}:
        path.unlink()
    shutil.copy(photos / "cat-1.jpg", photos / "cat-1 copy.jpg")
    other.index()
    firefox.shows(".total", "2 pictures")
    firefox.send("Navigate", url=f"{server.origin}/#/copies")
    firefox.shows(".card", "Spare")
    firefox.press("p")
    firefox.shows(".plan .primary", "Move 1 picture")
    firefox.send(
        "ExecuteScript", script="document.querySelector('.plan .primary').focus()", args=[]
    )
    firefox.press(ENTER)
    firefox.shows(".toast", "Set 1 file aside")
    assert not (photos / "cat-1 copy.jpg").exists()
    firefox.press("u")
    firefox.shows(".toast", "Put 1 file back")
    assert (photos / "cat-1 copy.jpg").exists()
