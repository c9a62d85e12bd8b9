"""Searching, looking and naming, in Chromium."""

import queue
import re
from itertools import takewhile

import pytest
from playwright.sync_api import expect

from imgsom.records import Name
from imgsom.web.server import opened_in_browser
from tests.search.test_words import toys  # noqa: F401
from tests.support import save_crops

MARKUP = "<img src=x onerror=alert(1)>"
BRING = """([way, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    dispatchEvent(way === "drop"
        ? new DragEvent("drop", { dataTransfer: data })
        : new ClipboardEvent("paste", { clipboardData: data }));
}"""


def facts(library, name):
    return [m.path.name for m in library.search() if Name(name, "given") in m.labels]


def test_from_the_opened_file_to_a_picture_and_back(
    page, server, library, monkeypatch, expect_results
):
    page.goto("/")
    expect(page.locator(".notice")).to_contain_text("the address that imgsom serve printed")
    opened = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with opened_in_browser(server.url):
        page.goto(opened.get(timeout=30), wait_until="commit")
        expect(page.locator(".cell")).to_have_count(49)
    assert server.token not in page.url
    expect(page.locator(".cell").last).to_be_in_viewport(ratio=1)
    page.get_by_label("Distances").check()
    cell = next(cell for cell in library.map() if cell.count)
    page.locator(".typical").first.dblclick()
    expect_results(library.search(neuron=cell.neuron))
    page.locator(".tile a").first.click()
    page.reload()
    expect(page.locator(".viewer h1")).to_have_text(cell.typical[0].path.name)
    page.get_by_label("Grid and lines").check()
    lines = len(library.features(cell.typical[0].path).lines)
    expect(page.locator(".hough")).to_have_attribute("d", re.compile(f"^(M[^M]+){{{lines}}}$"))
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Distances")).to_be_checked()


def test_the_box_and_the_chips_combine(page, visit, library, expect_results):
    visit("map")
    page.keyboard.type("/co\n")
    expect_results(library.search(name="*co*"))
    expect(page.locator(".remark")).to_contain_text("only names and file names")
    expect(page.locator(".remark button")).to_contain_text("GB download")
    page.get_by_role("button", name="Color").click()
    page.get_by_label("Add red").click()
    page.get_by_label("Add black").click()
    bar = page.locator(".shares").bounding_box()
    page.get_by_label("Share of color 1").hover()
    page.mouse.down()
    page.mouse.move(bar["x"] + 0.2 * bar["width"], bar["y"], steps=5)
    page.mouse.up()
    page.get_by_label("Share of color 2").press("ArrowRight")
    expect(page.locator(".captions label")).to_have_text(["red 20%", "black 60%"])
    expect_results(library.search(color=["red:20%", "black:60%"], name="*co*"))
    page.get_by_role("button", name="Date").click()
    page.keyboard.type("2020\n")
    expect(page.locator(".notice")).to_contain_text("Nothing fits")
    page.get_by_label("Remove the filter Date").click()
    page.get_by_label("Remove the filter Color").click()
    expect_results(library.search(name="*co*"))


def test_steering_starts_at_the_top_and_keeps_the_measure(
    page, visit, library, photos, id_of, expect_results
):
    cat = photos / "cat-1.jpg"
    visit(f"pictures?like={id_of(cat.name)}")
    page.locator("label", has_text="layout").click()
    by_layout = library.similar(cat, 60, by="layout")
    expect_results(by_layout)
    page.keyboard.press("End")
    last = page.locator(".tile", has=page.get_by_title(by_layout[-1].path.name, exact=True))
    last.hover()
    last.get_by_label("Steer away from this").dblclick(delay=60)
    expect_results(library.similar(cat, 60, by="layout", unlike=by_layout[-1].path))
    assert (page.locator(".example").count(), page.evaluate("scrollY")) == (2, 0)
    page.go_back()
    expect(last).to_be_in_viewport()
    last.click()
    page.keyboard.press("m")
    expect_results(library.similar(by_layout[-1].path, 60, by="layout"))


def test_the_viewer_steps_through_a_long_list_and_closes_onto_its_place(
    page, visit, library, crowd
):
    everything = [match.path.name for match in library.search()]
    visit("pictures")
    wanted = page.get_by_title(everything[200], exact=True)
    for _ in takewhile(lambda _: not wanted.count(), range(200)):
        page.evaluate("scrollBy(0, 500)")
        page.wait_for_function(  # or a slow page would be scrolled past tiles that it never drew
            "() => [...document.querySelectorAll('.tile')]"
            ".some((tile) => tile.getBoundingClientRect().bottom > innerHeight)"
        )
    wanted.click()
    scrolled = page.evaluate("scrollY")
    assert page.locator(".tile").count() < 100
    for name in everything[201:204]:
        page.wait_for_function(
            "() => [...document.querySelectorAll('.frame img')].every((i) => i.complete)"
        )
        coming = page.locator(".frame[hidden] img").first.element_handle()
        page.keyboard.press("ArrowRight")
        assert coming.is_visible()
        expect(page.locator(".viewer h1")).to_have_text(name)
    page.keyboard.press("n")
    page.keyboard.press("Escape")
    expect(page.locator(".viewer:focus")).to_be_visible()
    page.keyboard.press("Escape")
    expect(wanted).to_be_focused()
    assert page.evaluate("scrollY") == scrolled

    top = page.locator(".tile a").evaluate_all(
        "(tiles) => tiles.find((tile) => tile.getBoundingClientRect().top > 60).title"
    )
    for change in (lambda: page.set_viewport_size({"width": 700, "height": 657}), page.reload):
        change()
        page.wait_for_function(  # the rows are laid out for the window as it is now
            "() => document.querySelector('.tile') && document.body.scrollWidth <= innerWidth"
        )
        expect(page.get_by_title(top, exact=True)).to_be_in_viewport()


def test_the_end_of_a_crowded_neuron_is_one_jump_away(page, visit, library, crowd):
    library.train((1, 1))
    last = page.get_by_title(library.search(neuron=(0, 0))[-1].path.name, exact=True)
    visit("map")
    page.locator(".typical").click()
    expect(page.locator(".cell")).to_have_count(49)
    page.get_by_text("All pictures").click()
    page.wait_for_selector(".tile")
    page.evaluate("scrollTo(0, 1e6)")
    page.wait_for_function("() => history.state.memory.extent > 400 && history.state.place.anchor")
    page.evaluate("scrollTo(0, 1e6)")  # the height was an estimate
    expect(last).to_be_in_viewport()
    page.reload()
    expect(last).to_be_attached()
    last.focus()
    page.evaluate("scrollTo(0, 0)")
    first = page.get_by_title(library.search(neuron=(0, 0))[0].path.name, exact=True)
    expect(first).to_be_visible()
    page.keyboard.press("ArrowLeft")  # goes on from what is in the window
    expect(first).to_be_focused()


def test_many_are_selected_named_and_copied(page, visit, library, photos, expect_results):
    cats = [f"cat-{number}.jpg" for number in range(1, 5)]
    visit("pictures?name=cat")
    page.get_by_title(cats[0], exact=True).click(modifiers=["Control"])
    page.get_by_title(cats[2], exact=True).click(modifiers=["Shift"])
    expect(page.locator(".selection")).to_contain_text("3 selected")
    page.keyboard.press("Shift+ArrowLeft")
    page.keyboard.type("c")
    expect(page.locator(".toast")).to_contain_text("Copied 2 paths")
    assert page.evaluate("navigator.clipboard.readText()").split("\n") == [
        str(photos / name) for name in cats[:2]
    ]
    page.keyboard.type(f"n{MARKUP}")
    page.keyboard.press("Tab")
    expect(page.locator(".tile .fact")).to_have_text([MARKUP] * 2)
    assert facts(library, MARKUP) == cats[:2]
    page.get_by_label(f"Correct “{MARKUP}”").first.click()
    expect(page.locator(".editor")).to_have_value(MARKUP)
    page.keyboard.type("Tim\n")
    expect(page.locator(".toast")).to_contain_text("“Tim”")
    page.keyboard.press("u")
    expect(page.locator(".tile .fact")).to_have_text([MARKUP] * 2)
    page.get_by_label(f"Correct “{MARKUP}”").first.click()
    page.keyboard.type("Tom\n")
    expect(page.locator(".tile .fact")).to_have_text(["Tom"] * 2)
    page.keyboard.press("Control+a")
    expect(page.locator(".selection")).to_contain_text("4 selected")
    page.locator("li:has(.fact)").get_by_label("Take “Tom” off").click()
    expect(page.locator(".tile .fact")).to_have_count(0)
    page.keyboard.press("u")
    expect(page.locator(".tile .fact")).to_have_count(2)
    page.keyboard.press("m")
    expect_results(library.similar([photos / name for name in cats], 60))
    expect(page.locator(".selection")).to_have_count(0)


def test_select_all_reaches_past_what_has_loaded(page, visit, library, photos, crowd):
    visit(f"pictures?within={photos / 'crowd'}")
    asked = []
    page.on("request", lambda sent: "k=100000" in sent.url and asked.append(sent))
    page.keyboard.press("Control+a")
    expect(page.locator(".selection")).to_contain_text("400 selected")
    assert len(asked) == 1


def test_a_guess_looks_different_and_takes_one_key(page, visit, library):
    cell = max(library.map(), key=lambda cell: cell.count)
    library.label(cell.neuron, "thing")
    visit(f"pictures?at={cell.neuron}")
    expect(page.locator(".tile .guess")).to_have_text(["thing?"] * cell.count)
    for key in ["ArrowRight", "y"]:
        page.keyboard.press(key)
    expect(page.locator(".tile .fact")).to_have_text("thing")
    assert facts(library, "thing") == [cell.typical[0].path.name]
    for key in ["ArrowRight", "x"]:
        page.keyboard.press(key)
    expect(page.locator(".tile .guess")).to_have_count(cell.count - 2)
    expect(page.locator(".toast")).to_contain_text("Turned down")
    page.keyboard.press("u")
    expect(page.locator(".tile .guess")).to_have_count(cell.count - 1)
    page.keyboard.type("nthing\n")
    expect(page.locator(".toast")).to_contain_text("Named 1 picture")
    page.keyboard.press("u")  # which leaves the guess, and does not turn it down
    expect(page.locator(".tile .guess")).to_have_count(cell.count - 1)


@pytest.mark.usefixtures("toys")
def test_words_say_what_is_weak_or_estimated_and_the_map_suggests(
    page, visit, library, tmp_path, expect_results
):
    def search(text):
        page.get_by_label("Search", exact=True).fill(text)
        page.keyboard.press("Enter")

    library.index(save_crops(tmp_path / "crops", 60), model="slow", exact=40)
    library.train((2, 3))
    visit("map")
    expect(page.locator(".cell .guess")).to_have_count(filled := len(library.questions()))
    for key in ["ArrowRight", "y"]:
        page.keyboard.press(key)
    expect(page.locator(".cell .fact")).to_have_count(1)
    page.get_by_text(f"Accept {filled - 1} suggestions").click()
    expect(page.locator(".toast")).to_contain_text(f"Accepted {filled - 1}")
    assert all(library.question(neuron).label for neuron in library.questions())
    page.keyboard.press("u")
    expect(page.locator(".cell .fact")).to_have_count(1)
    library.remove_label(*library.names())  # pictures of the typed name would come first
    expect(page.locator(".cell .fact")).to_have_count(0)

    searches = []
    page.on("request", lambda sent: "/search?" in sent.url and searches.append(sent.url))
    with page.expect_response("**/search?*"):  # before Enter, which then needs no other
        page.get_by_label("Search", exact=True).fill("rocket")
    page.keyboard.press("Enter")
    expect_results(found := library.search("rocket", k=60))
    assert len(searches) == 1
    assert {match.weak for match in found} == {True, False}
    expect(page.locator(".grid h2")).to_have_text("Weaker matches")
    expect(page.locator(".remark")).to_contain_text(f"yet to see {library.info().estimated} of")
    search("no such thing")
    expect(page.get_by_text("Nothing fits “no such thing” well")).to_be_visible()
    search("cat-3.jpg")
    expect(page.locator(".tile a").first).to_have_attribute("title", "cat-3.jpg")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("m")
    expect(page.locator(".examples")).to_be_visible()
    search("rocket")
    expect_results(library.similar(library.search(name="cat-3.jpg")[0].path, 60, text="rocket"))


def test_neurons_are_named_and_no_typed_name_is_lost(page, visit, library):
    visit("map")
    expect(page.locator("main")).to_be_focused()
    for key in ["ArrowRight", "n", *"first", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".cell .fact").first).to_have_attribute("title", "first")
    for key in ["ArrowDown", "n", *"never", "Escape", "n", *"second"]:
        page.keyboard.press(key)
    page.locator("h1").click()
    expect(page.locator(".cell .fact", has_text="second").first).to_be_visible()
    assert library.names() == ["first", "second"]

    page.get_by_text("Name neurons").click()
    expect(page.get_by_label("What are these?")).to_be_focused()
    heading = page.locator("h1").inner_text()
    page.keyboard.type("thrid")
    page.get_by_text("Save", exact=True).dblclick(delay=150)
    expect(page.locator("h1")).not_to_have_text(heading)
    page.get_by_text("Back", exact=True).click()
    expect(page.locator("h1")).to_have_text(heading)
    expect(page.get_by_label("What are these?")).to_have_value("thrid")
    page.get_by_label("What are these?").fill("third")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).not_to_have_text(heading)
    assert library.names() == ["first", "second", "third"]
    page.keyboard.type("skipped")
    page.get_by_text("Skip", exact=True).click()
    expect(page.get_by_label("What are these?")).to_have_value("")
    page.keyboard.type("clicked away")
    page.get_by_role("link", name="Pictures", exact=True).click()
    page.locator(".tile a").first.click()
    page.keyboard.type("ngone back")
    page.go_back()
    expect(page.locator(".toast")).to_contain_text("“gone back”")
    assert library.names() == ["clicked away", "first", "gone back", "second", "third"]


def test_a_picture_that_is_brought_is_looked_for(page, visit, library, photos, expect_results):
    indexed, held = (photos / "coffee-1.jpg").read_bytes(), []
    visit("map")
    page.evaluate(BRING, ["paste", "mine.jpg", list(indexed + b"changed")])
    expect_results(library.similar(indexed + b"changed", 60))
    expect(page.locator(".examples")).to_contain_text("mine.jpgnot in the library")

    page.route("**/outside?name=slow*", lambda route: held.append(route))
    page.evaluate(BRING, ["drop", "slow.jpg", list((photos / "cat-1.jpg").read_bytes())])
    expect(page.locator(".reading")).to_have_text("Reading slow.jpg")
    page.evaluate(BRING, ["drop", "renamed.jpg", list(indexed)])
    expect(page.locator(".examples .caption")).to_have_text("coffee-1.jpg")
    for route in held:
        route.continue_()
    expect(page.locator(".reading")).to_have_count(0)
    expect_results(library.similar(photos / "coffee-1.jpg", 60))


def test_a_folder_or_a_file_that_has_moved_is_explained(page, visit, photos):
    visit("map")
    browser = page.context.new_cdp_session(page)
    for path, said in [(photos, "photos is a folder"), (photos / "moved.jpg", "it has moved")]:
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": step, "x": 99, "y": 300, "data": data})
        expect(page.locator(".toast")).to_contain_text(said)


def test_on_a_phone_all_is_large_enough_and_nothing_is_cut_off(page, visit, library, photos, id_of):
    library.label(library.questions()[0], "a name that is far too long for one cell of the map")
    library.label_picture(photos / "cat-1.jpg", "cat")
    page.set_viewport_size({"width": 390, "height": 700})
    cat = id_of("cat-1.jpg")
    for view in ["map", "name", f"pictures?like={cat}", f"pictures?open={cat}", "library"]:
        visit(view)
        faults = page.evaluate(
            """() => [...document.querySelectorAll("button, .button, .label")].filter((one) => {
                const { height } = one.getBoundingClientRect();
                if (one.matches(".label")) return parseFloat(getComputedStyle(one).fontSize) < 12;
                return height > 0 && height < 40;
            }).map((one) => one.outerHTML)"""
        )
        assert (faults, page.evaluate("document.documentElement.scrollWidth <= 390")) == ([], True)


def test_counts_read_well(page, visit):
    visit("map")
    written = page.evaluate(
        """async () => {
            const { bytes, plural } = await import("/static/core/format.js");
            return [...[0, 1, 999, 999_999, 1_234_567].map(bytes), plural(1, "guess", "guesses")];
        }"""
    )
    assert written == ["0 bytes", "1 byte", "999 bytes", "1 MB", "1.23 MB", "1 guess"]
