import logging
import os
import signal

import pytest

from imgsom import Library
from imgsom.images import decode as decoding
from imgsom.system import lower_priority
from tests.support import FIXTURES, Imgsom

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Or an `index` that one test starts would starve beside the others.
lower_priority()


@pytest.fixture(scope="session")
def fixtures():
    return FIXTURES


@pytest.fixture
def photos(tmp_path):
    """A folder with a copy of every sample picture, free to be changed."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for path in FIXTURES.glob("*.jpg"):
        (folder / path.name).write_bytes(path.read_bytes())
    return folder


@pytest.fixture
def empty_library(tmp_path):
    with Library(tmp_path / "imgsom.db") as library:
        yield library


@pytest.fixture
def library(empty_library, photos):
    """`photos`, indexed."""
    empty_library.index(photos)
    return empty_library


@pytest.fixture
def imgsom(tmp_path, monkeypatch, capfdbinary):
    """Runs the command line in this process, in the folder of `library`'s database."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("IMGSOM_DB", raising=False)
    for name, value in (("handlers", []), ("propagate", True)):  # each command sets its own
        monkeypatch.setattr(logging.getLogger("imgsom"), name, value)
    return Imgsom(monkeypatch, capfdbinary)


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that are decoded for their description from now on."""
    names, decode = [], decoding.decode

    def counting(source, side=None, name="", **options):
        names.extend([os.path.basename(name)] * bool(name))
        return decode(source, side, name=name, **options)

    monkeypatch.setattr(decoding, "decode", counting)
    return names
