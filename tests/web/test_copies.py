"""Reviewing copies and setting them aside, over HTTP and in Chromium."""

import os
import shutil
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from imgsom.errors import ImgsomError
from tests.web.support import PATIENCE, answer, eventually


@pytest.fixture
def photos(tmp_path, fixtures):
    """A picture with two twins, and another with a gray version."""
    (folder := tmp_path / "photos").mkdir()
    for name in ["cat-1.jpg", "rocket-1.jpg", "brick-1.jpg"]:
        shutil.copy(fixtures / name, folder)
    for twin in ["cat-1 copy.jpg", "cat-1 copy 2.jpg"]:
        shutil.copy(folder / "cat-1.jpg", folder / twin)
    Image.open(folder / "rocket-1.jpg").convert("L").save(folder / "gray.jpg")
    return folder


@pytest.fixture
def groups(client):
    """The copies of each keeper, once they are up to date."""

    def groups():
        found = answer(client, "copies", until=lambda found: not found["stage"])
        return {name(g["keep"]): sorted(map(name, g["copies"])) for g in found["groups"]}

    return groups


def name(file):
    return os.path.basename(file["path"])


def test_other_requests_go_on_while_copies_are_sought(client, groups, library, monkeypatch):
    finish = threading.Event()

    def slow_search(within, against, series, progress, among):
        progress("Comparing", 1, 2)
        finish.wait(PATIENCE)
        return []

    monkeypatch.setattr(library, "duplicates", slow_search)
    answer(client, "copies", until=lambda found: found["stage"] == ["Comparing", 1, 2])
    assert client.get("map").status_code == 200
    finish.set()
    assert groups() == {}


def test_copies_are_decided_and_planned_while_the_index_keeps_changing(
    page, visit, library, other, photos, tmp_path, monkeypatch
):
    find, finish = library.duplicates, threading.Event()
    visit("copies")
    expect(page.locator(".group")).to_have_count(2)
    monkeypatch.setattr(  # a search of the whole library now takes as long as the test
        library,
        "duplicates",
        lambda *a, among: (among or finish.wait(PATIENCE)) and find(*a, among=among),
    )
    other.train()
    expect(page.locator(".checking")).to_be_visible()
    page.get_by_text("Not copies").click()
    expect(page.locator(".group")).to_have_count(1)
    page.get_by_text("Set aside…").click()
    expect(page.get_by_text("Move 2 pictures")).to_be_visible()

    other.move_copies(other.plan_move(other.duplicates(), tmp_path / "aside"))
    expect(page.locator(".plan")).to_contain_text("The copies have changed")
    expect(page.get_by_text("Move 2 pictures")).to_have_count(0)
    finish.set()


def test_the_groups_follow_what_a_command_does(groups, other, photos, tmp_path):
    before = groups()
    assert before == {
        "cat-1.jpg": ["cat-1 copy 2.jpg", "cat-1 copy.jpg"],
        "rocket-1.jpg": ["gray.jpg"],
    }
    other.move_copies(other.plan_move(other.duplicates(), tmp_path / "aside"))
    assert groups() == {"rocket-1.jpg": ["gray.jpg"]}
    other.undo_move()
    assert groups() == before
    other.not_copies(photos / "rocket-1.jpg", photos / "gray.jpg")
    assert list(groups()) == ["cat-1.jpg"]


def test_the_groups_follow_a_drive_that_comes_and_goes(client, groups, photos):
    client.get("info")
    before = groups()
    photos.rename(elsewhere := photos.with_name("elsewhere"))
    assert not any(groups().values())
    elsewhere.rename(photos)
    assert groups() == before


def test_a_decision_reworks_only_its_own_group(client, groups, library, id_of, monkeypatch):
    before, find, asked = groups(), library.duplicates, []
    monkeypatch.setattr(
        library, "duplicates", lambda *a, among: asked.append(among) or find(*a, among=among)
    )
    pair = {"id": id_of("gray.jpg"), "keeper": id_of("rocket-1.jpg")}
    for kind, changed in [("keep", {"gray.jpg": ["rocket-1.jpg"]}), ("not copies", {})]:
        (key,) = client.post("decisions", json={"kind": kind, **pair}).json()["made"]
        assert groups() == {"cat-1.jpg": before["cat-1.jpg"]} | changed
        client.delete(f"decisions/{key}")
        assert list(groups().items()) == list(before.items())
    assert asked == [set(pair.values())] * 4


def test_a_preferred_folder_reworks_the_groups_in_it(client, groups, library, photos, id_of):
    for folder, source in [("best", "cat-1.jpg"), ("alone", "brick-1.jpg")]:
        (photos / folder).mkdir()
        shutil.copy(photos / source, photos / folder / f"{folder} copy 3.jpg")
    (photos / "brick-1.jpg").unlink()
    library.index()
    groups()
    for folder, keeper in [("alone", "cat-1.jpg"), ("best", "best copy 3.jpg")]:
        pair = {"id": id_of(f"{folder} copy 3.jpg"), "keeper": id_of("cat-1.jpg")}
        client.post("decisions", json={"kind": "prefer", **pair})
        assert list(groups()) == [keeper, "rocket-1.jpg"]


def test_only_the_plan_that_was_seen_is_carried_out(client, groups, other, photos, tmp_path):
    def plan(folder=tmp_path / "aside"):
        return client.post("plan", json={"folder": str(folder), "choices": {}})

    files = sorted(os.listdir(photos))
    assert plan().status_code == 409  # no groups were shown yet
    groups()
    assert "whole path" in plan("aside").json()["error"]
    assert "holds indexed pictures" in plan(photos).json()["error"]
    first, second = plan().json(), plan().json()
    assert client.post("move", json={"key": first["key"]}).status_code == 409
    other.keep(photos / "cat-1 copy.jpg")
    assert client.post("move", json={"key": second["key"]}).status_code == 409
    assert sorted(os.listdir(photos)) == files
    groups()
    key = plan().json()["key"]
    (photos / "cat-1.jpg").write_text("edited since")
    report = client.post("move", json={"key": key}).json()
    assert (report["moved"], list(map(name, report["skipped"]))) == (1, ["cat-1.jpg"])
    assert client.post("move", json={"key": key}).status_code == 409


def test_a_long_move_ends_with_the_server(server, client, groups, library, tmp_path, monkeypatch):
    def endless_move(plan, progress):
        server.stop()
        with pytest.raises(ImgsomError, match="was stopped") as stop:
            eventually(lambda: progress("Moving", 0, 1))
        stopped.set()
        raise stop.value

    stopped = threading.Event()
    groups()
    key = client.post("plan", json={"folder": str(tmp_path / "aside"), "choices": {}}).json()["key"]
    monkeypatch.setattr(library, "move_copies", endless_move)
    client.post("move", json={"key": key})
    assert stopped.wait(PATIENCE)


def test_copies_are_reviewed_moved_and_put_back_by_keyboard(page, visit, library, photos):
    def press(file, *keys):
        page.get_by_label(f"Compare {file}").focus()
        for key in keys:
            page.keyboard.press(key)

    def expect_keepers(*names):
        expect(page.locator(".card:has(.keep) .path")).to_have_text(
            [str(photos / n) for n in names]
        )
        expect(page.locator(".checking")).to_have_count(0)

    files = set(os.listdir(photos))
    visit("copies")
    expect(page.get_by_text("2 groups · 2 spare files")).to_be_visible()
    press("cat-1 copy.jpg", "x")
    expect(page.locator(".toast")).to_contain_text("has the very bytes")
    for keeper in ["cat-1 copy.jpg", "cat-1 copy 2.jpg"]:
        press(keeper, "k")
        expect_keepers(keeper, "rocket-1.jpg")
    page.keyboard.press("u")
    expect_keepers("cat-1 copy.jpg", "rocket-1.jpg")
    page.get_by_text("1 decision").click()
    page.get_by_text("Take back").click()
    expect_keepers("cat-1.jpg", "rocket-1.jpg")
    assert library.decisions() == []

    press("gray.jpg", "x", "k")
    expect_keepers("cat-1.jpg")
    assert [decision.kind for decision in library.decisions()] == ["not copies"]
    page.keyboard.press("u")
    expect_keepers("cat-1.jpg", "rocket-1.jpg")
    press("gray.jpg", "Enter", "z", " ")
    expect(page.locator(".compare .zoomed img[src*='/full']")).to_have_count(2)
    expect(page.locator(".compare")).to_contain_text("Holds")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Compare gray.jpg")).to_be_focused()

    scrolled = page.evaluate("scrollY")
    page.locator(".total").click()
    expect(page.locator(".library")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Compare gray.jpg")).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled > 0

    press("cat-1 copy.jpg", " ", "p")
    expect(page.locator(".plan li")).to_contain_text(["gray.jpg", "cat-1 copy 2.jpg"])
    expect(page.locator(".plan")).to_contain_text("1 of them holds something")
    assert set(os.listdir(photos)) == files
    page.get_by_text("Move 2 pictures").press("Enter")
    expect(page.get_by_text("Put back 2 files")).to_be_visible()
    assert files - set(os.listdir(photos)) == {"gray.jpg", "cat-1 copy 2.jpg"}
    page.keyboard.press("u")
    expect_keepers("cat-1.jpg", "rocket-1.jpg")
    assert set(os.listdir(photos)) == files
