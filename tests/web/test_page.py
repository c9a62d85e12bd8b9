"""Each view's main path, in Chromium."""

import os
import queue
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from imgsom.web.server import opened_in_browser

MARKUP = "<img src=x onerror=alert(1)>"
EVENTS = {
    "drop": "new DragEvent('drop', {dataTransfer: data})",
    "paste": "new ClipboardEvent('paste', {clipboardData: data})",
}


@pytest.fixture
def visit(page, server):
    """Open a view in a tab that has the token."""
    page.add_init_script(f"localStorage.setItem('token', '{server.token}')")
    return lambda view: page.goto(f"/#/{view}")


def expect_results(page, matches):
    expect(page.locator(".tile figcaption")).to_have_text([match.path.name for match in matches])


def test_from_the_opened_file_to_a_picture_and_back(page, server, library, monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with opened_in_browser(server.url):
        page.goto(opened.get(timeout=30), wait_until="commit")
        expect(page.locator(".cell")).to_have_count(49)
    assert server.token not in page.url
    page.get_by_label("Distances").check()
    expect(page.locator(".legend")).to_be_visible()
    cell = next(cell for cell in library.map() if cell.count)
    page.locator(".typical").first.click()
    expect_results(page, library.search(neuron=cell.neuron))
    page.locator(".tile a").first.click()
    page.reload()
    expect(page.locator("h1")).to_have_text(cell.typical[0].path.name)
    expect(page.locator(".stage .loaded")).to_be_visible()
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Distances")).to_be_checked()


def test_neurons_are_named_by_keyboard_and_names_stay_text(page, visit, library):
    visit("map")
    expect(page.locator("main")).to_be_focused()
    for key in ["ArrowRight", "ArrowDown", "n"]:
        page.keyboard.press(key)
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.locator(".name:not(.unnamed)")).to_have_text(MARKUP)
    expect(page.locator(".typical:focus")).to_have_count(1)
    first, second, third = library.questions()[:3]
    page.get_by_text("Name neurons").press("Enter")
    for neuron, typed in [(first, "\n"), (second, "cats\n"), (third, "")]:
        expect(page.locator("h1")).to_have_text(f"Neuron {neuron}")
        page.keyboard.type(typed)
    assert [library.question(neuron).label for neuron in (first, second)] == [None, "cats"]


def test_similar_follows_the_switch_and_the_marks(page, visit, library, photos, id_of):
    cat = photos / "cat-1.jpg"
    visit(f"similar?id={id_of(cat.name)}")
    page.locator("label", has_text="layout").click()
    by_layout = library.similar(cat, 60, by="layout")
    expect_results(page, by_layout)
    page.get_by_label("Less like this").first.click()
    expect_results(page, library.similar(cat, 60, by="layout", unlike=by_layout[0].path))
    page.go_back()
    expect_results(page, by_layout)


def test_details_show_lines_and_a_palette_and_take_a_name(page, visit, library, photos, id_of):
    visit(f"picture?id={id_of('brick-1.jpg')}")
    page.get_by_label("Grid and lines").check()
    lines = len(library.features(photos / "brick-1.jpg").lines)
    expect(page.locator(".hough")).to_have_attribute("d", re.compile(f"^(M[^M]+){{{lines}}}$"))
    page.get_by_text("Name it").click()
    page.keyboard.type("wall\n")
    expect(page.locator(".answer")).to_have_text("wall")
    assert library.whatis(photos / "brick-1.jpg").name == "wall"
    page.locator(".palette i").first.click()
    expect(page.get_by_role("slider")).to_have_count(5)


@pytest.mark.parametrize("way", EVENTS)
def test_an_outside_picture_is_looked_for(page, visit, library, photos, way):
    content = (photos / "coffee-1.jpg").read_bytes() + b"changed"
    visit("similar")
    page.evaluate(
        f"""bytes => {{
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "mine.jpg"));
            dispatchEvent({EVENTS[way]});
        }}""",
        list(content),
    )
    expect_results(page, library.similar(content, 60))
    page.reload()
    expect(page.get_by_text("bring that one again")).to_be_visible()


def test_results_follow_the_colors_and_their_shares(page, visit, library):
    visit("color")
    page.get_by_label("Add red").click()
    page.get_by_label("Add black").click()
    bar = page.locator(".shares").bounding_box()
    page.get_by_label("Share of color 1").hover()
    page.mouse.down()
    page.mouse.move(bar["x"] + 0.2 * bar["width"], bar["y"], steps=5)
    page.mouse.up()
    page.get_by_label("Share of color 2").press("ArrowRight")
    expect_results(page, library.search(color=["#c62f2a:20%", "#111112:60%"], k=60))
    expect(page).to_have_url(re.compile("c=c62f2a-20&c=111112-60$"))


def test_not_copies_is_remembered_and_no_file_moves(page, visit, library, photos):
    (photos / "twin.jpg").write_bytes((photos / "cat-1.jpg").read_bytes())
    library.index()
    files = sorted(os.listdir(photos))
    visit("copies")
    group = page.locator(".group", has_text="twin.jpg")
    expect(group.locator(".keep")).to_have_count(1)
    group.locator(".card", has_text="Identical").get_by_text("Not copies").click()
    expect(group.get_by_text("Remembered", exact=True)).to_be_visible()
    page.reload()
    expect(page.get_by_text("Search again")).to_be_visible()
    expect(page.get_by_text("Identical")).to_have_count(0)
    assert sorted(os.listdir(photos)) == files


def test_a_crowded_neuron_is_a_map_and_its_list_loads_what_is_in_view(page, visit, library, photos):
    for number in range(620):
        Image.new("RGB", (8, 8), (number % 256, number // 3, 90)).save(photos / f"{number}.png")
    library.index()
    library.train((1, 2))
    cell = max(library.map(), key=lambda cell: cell.count)
    everything = library.search(neuron=cell.neuron)
    visit("map")
    page.get_by_label(f"Neuron {cell.neuron}").click()
    expect(page.locator(".cell")).to_have_count(49)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.get_by_text("All pictures").click()
    expect(page.locator(".tile figcaption").first).to_have_text(everything[0].path.name)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator(".tile figcaption").last).to_have_text(everything[-1].path.name)
    assert page.locator(".tile").count() < 50
    assert sum("/jpeg/medium" in url for url in asked) < 100
    page.locator(".tile a").last.click()
    expect(page.locator("h1")).to_have_text(everything[-1].path.name)
    page.go_back()
    expect(page.get_by_label(everything[-1].path.name, exact=True)).to_be_in_viewport()


def test_an_offline_drive_is_named_and_can_still_be_searched(page, visit, library, photos, id_of):
    photos.rename(photos.with_name("elsewhere"))
    visit(f"similar?id={id_of('cat-1.jpg')}")
    expect(page.locator("#offline")).to_contain_text(str(photos))
    expect(page.locator(".stage .missing")).to_be_visible()
    expect_results(page, library.similar(photos / "cat-1.jpg", 60))


def test_without_the_token_the_page_says_what_to_do(page):
    page.goto("/")
    expect(page.locator(".notice")).to_contain_text("the address that imgsom serve printed")
