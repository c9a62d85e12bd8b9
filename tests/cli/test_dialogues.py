"""`label` and `whatis` as a person meets them, through a pseudo-terminal."""

import os

import pytest

from tests.support import COMMAND

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")

HALF_BLOCK = "▀"


@pytest.fixture
def terminal(library):
    children = []

    def start(*arguments):
        environment = os.environ | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
        words = [*COMMAND[1:], *map(str, arguments), "--db", str(library.path)]
        options = {"env": environment, "encoding": "utf-8", "dimensions": (30, 90), "timeout": 60}
        children.append(pexpect.spawn(COMMAND[0], words, **options))
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def answer(child, heading, keys):
    for expected in (heading, HALF_BLOCK, "What are these?"):
        child.expect_exact(expected)
    child.send(keys)


def status(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def neuron_names(library):
    return {label.neuron: label.label for label in library.labels() if label.neuron}


def test_label_names_skips_goes_back_completes_and_quits(library, terminal):
    first, second, third, *_ = library.questions()
    child = terminal("label")
    answer(child, "1 of", "sea side\r")
    answer(child, "2 of", "?\r")
    child.expect_exact("Type a name")
    child.expect_exact("What are these?")
    child.send("\r")
    answer(child, "3 of", "<\r")
    answer(child, "2 of", "forest\r")
    answer(child, "3 of", "se")
    child.expect_exact("sea side")
    child.send("\t\r")
    answer(child, "4 of", "\x04")
    assert status(child) == 0
    assert neuron_names(library) == {first: "sea side", second: "forest", third: "sea side"}


def test_ctrl_c_loses_no_answer(library, terminal):
    first = library.questions()[0]
    child = terminal("label")
    answer(child, "1 of", "kept\r")
    answer(child, "2 of", "\x03")
    assert status(child) == 130
    assert neuron_names(library) == {first: "kept"}


@pytest.mark.parametrize(("reply", "named"), [("", []), ("y", ["cat"])])
def test_whatis_asks_remembers_and_offers_the_neuron(library, photos, terminal, reply, named):
    library.train(size=(2, 2))
    child = terminal("whatis", photos / "cat-1.jpg")
    for expected in ("I don't know this yet", HALF_BLOCK, "What is it?"):
        child.expect_exact(expected)
    child.send("cat\r")
    for expected in ("Remembered as cat", HALF_BLOCK, "Name these cat too? [y/N]"):
        child.expect_exact(expected)
    child.sendline(reply)
    assert status(child) == 0
    assert library.whatis(photos / "cat-1.jpg").name == "cat"
    assert list(neuron_names(library).values()) == named


def test_write_xmp_shows_its_plan_and_asks(library, photos, terminal):
    library.label_picture(photos / "cat-1.jpg", "cat")
    child = terminal("label", "--write-xmp")
    for expected in ("cat-1.jpg.xmp", "Write 1 sidecar?"):
        child.expect_exact(expected)
    assert not list(photos.glob("*.xmp"))
    child.sendline("y")
    assert status(child) == 0
    assert list(photos.glob("*.xmp")) == [photos / "cat-1.jpg.xmp"]


def test_whatis_offers_the_css_name_of_a_color(library, terminal):
    child = terminal("whatis", 0, 0, 128)
    child.expect_exact("Tab for navy")
    child.send("\t")
    child.expect_exact("navy")
    child.send("\r")
    assert status(child) == 0
    assert library.whatis((0, 0, 128)).name == "navy"


def test_index_shows_a_progress_bar(photos, terminal):
    (photos / "cat-1.jpg").write_bytes((photos / "cat-1.jpg").read_bytes() + b"more")
    child = terminal("index")
    child.expect_exact("Describing pictures")
    child.expect_exact("1 changed")
    assert status(child) == 0
