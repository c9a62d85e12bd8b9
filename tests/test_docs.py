"""The manual's examples run, and it names every command, option and method."""

import doctest
import importlib
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import typer

from imgsom import Library
from imgsom.cli.app import build_app
from imgsom.store import schema
from tests.support import FIXTURE_COUNT, FIXTURES

ROOT = FIXTURES.parent
COMMANDS = typer.main.get_command(build_app()).commands


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.fixture
def clone(imgsom, tmp_path):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/choosing.md"])
def test_the_shell_examples_run(clone, imgsom, page):
    for line in "".join(blocks(page, "sh")).splitlines():
        command, _, target = line.partition(" > ")
        program, *arguments = shlex.split(command, comments=True)
        if program == "cp":
            shutil.copy(*arguments)
            continue
        result = imgsom(*arguments)
        assert result.status == 0, (line, result.stderr)
        if target:
            Path(target).write_text(result.stdout, encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(clone, capfdbinary, page):
    for code in blocks(page, "python"):
        exec(code, {})
        assert capfdbinary.readouterr().out


def test_the_readme_shows_the_real_answer(clone, imgsom):
    imgsom("index", "fixtures")
    answer = imgsom("similar", "fixtures/cat-1.jpg", "-k", 3).stdout
    pictures = re.compile(r"[a-z]+-[0-9]\.jpg")
    assert pictures.findall(answer) == pictures.findall(blocks("README.md", "text")[0])


def test_the_sql_example_runs(library):
    with closing(sqlite3.connect(library.path)) as connection:
        rows = connection.execute(blocks("docs/database.md", "sql")[0]).fetchall()
    assert len(rows) == FIXTURE_COUNT


@pytest.mark.parametrize("module", ["som.maps", "som.lvq", "som.lattice", "features.sub_images"])
def test_the_examples_in_docstrings_run(module):
    results = doctest.testmod(importlib.import_module(f"imgsom.{module}"))
    assert (results.failed, results.attempted > 0) == (0, True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    common, *sections = read("docs/commands.md").split("\n## ")[1:]
    (section,) = (text for text in sections if text.split()[0] == name)
    options = [word for option in COMMANDS[name].params for word in option.opts if word[0] == "-"]
    assert [option for option in options if option not in common + section] == []
    assert f"imgsom {name}" in COMMANDS[name].help


def test_every_method_and_table_is_documented():
    methods = [name for name in dir(Library) if not name.startswith("_")]
    assert [name for name in methods if f"{name}(" not in read("docs/python.md")] == []
    assert [
        name for name in schema.metadata.tables if f"`{name}`" not in read("docs/database.md")
    ] == []


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\(([^):#]+)[)#]", read(page)):
            assert (page.parent / link).exists(), (page.name, link)
