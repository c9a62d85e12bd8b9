"""The page stays true, in Chromium, while the library changes and while requests fail."""

import re

from PIL import Image
from playwright.sync_api import expect

from tests.support import FIXTURE_COUNT, run_process, save_crops


def test_the_map_and_an_open_list_follow_index_and_train(
    page, visit, library, photos, expect_results
):
    visit("map")
    page.locator(".typical").first.focus()
    page.keyboard.type("nhalf typed")
    save_crops(photos, 100)
    assert run_process("index", "--db", library.path).returncode == 0
    expect(page.locator(".total")).to_have_text(f"{FIXTURE_COUNT + 100} pictures")
    counts = [str(cell.count) for cell in library.map() if cell.count]
    expect(page.locator(".cell > .faint")).to_have_text(counts)
    expect(page.locator(".editor:focus")).to_have_value("half typed")
    page.keyboard.press("Escape")

    cell = max(library.map(typical=3), key=lambda cell: (cell.neuron.row > 2, cell.count))
    page.get_by_label(f"Neuron {cell.neuron}").click()
    expect_results(library.search(neuron=cell.neuron))
    assert run_process("train", "--size", "3x3", "--db", library.path).returncode == 0
    (now,) = library.locate([match.id for match in cell.typical])
    expect(page.locator("h1")).to_have_text(f"Neuron {now}")
    expect_results(library.search(neuron=now))


def test_a_cell_that_is_out_of_date_opens_the_pictures_that_it_showed(page, visit, library, other):
    visit("map")
    page.route("**/status", lambda route: None)  # the page has not noticed yet
    cell = next(cell for cell in reversed(library.map(typical=3)) if cell.count)
    other.train((2, 2))
    page.get_by_label(f"Neuron {cell.neuron}").click()
    (now,) = library.locate([match.id for match in cell.typical])
    expect(page.locator("h1")).to_have_text(f"Neuron {now}")


def test_new_pictures_leave_the_place_and_the_selection_alone(page, visit, other, photos, crowd):
    visit("pictures")
    page.mouse.wheel(0, 1200)
    tile = page.get_by_title("032.png", exact=True)
    tile.click(modifiers=["Control"])
    before = page.evaluate("scrollY")
    save_crops(photos / "added", 100)
    other.index()
    expect(page.locator(".total")).to_have_text(f"{FIXTURE_COUNT + 500} pictures")
    expect(tile).to_be_in_viewport()
    expect(tile).to_be_focused()
    expect(page.locator(".selection")).to_contain_text("1 selected")
    assert page.evaluate("scrollY") > before + 1000


def test_the_place_outlasts_the_picture_at_its_top(page, visit, other, photos, crowd):
    visit(f"pictures?within={photos / 'crowd'}")
    page.mouse.wheel(0, 1200)
    top = page.wait_for_function("() => history.state?.place.anchor?.keys[0]").json_value()
    last = int(other.picture(int(top.split()[1])).path.stem) + 1
    other.forget(*(photos / "crowd" / f"{number:03}.png" for number in range(last + 1)))
    expect(page.locator(".total")).to_have_text(f"{FIXTURE_COUNT + 399 - last} pictures")
    expect(page.get_by_title(f"{last + 1:03}.png", exact=True)).to_be_in_viewport()


def test_after_failed_requests_nothing_stale_shows_and_all_comes_back(
    page, visit, library, photos, id_of, expect_results
):
    page.route("**/jpeg/**", lambda route: route.abort())
    visit(f"pictures?like={id_of('cat-1.jpg')}")
    page.route("**/api/**", lambda route: route.abort())
    page.locator("label", has_text="layout").click()
    expect(page.locator(".notice")).to_contain_text("does not answer")
    expect(page.locator(".tile")).to_have_count(0)
    page.unroute_all()
    expect_results(library.similar(photos / "cat-1.jpg", 60, by="layout"))
    expect(page.locator(".missing")).to_have_count(0)


def test_files_show_as_they_are_on_disk(page, visit, other, photos):
    Image.open(photos / "cat-1.jpg").resize((100, 200)).save(photos / "cat-1.jpg")
    (photos / "cat-2.jpg").unlink()
    visit("pictures?name=cat")
    expect(page.get_by_title("cat-2.jpg", exact=True)).to_contain_text("deleted or moved")
    edited = page.locator(".tile img").first.element_handle()
    page.wait_for_function("(image) => image.height > 1.9 * image.width", arg=edited)
    photos.rename(photos.with_name("elsewhere"))
    expect(page.locator(".offline")).to_contain_text(str(photos))
    expect(page.locator(".missing span")).to_have_text(["offline"] * 4)


def test_a_folder_fills_in_while_the_page_is_open(page, visit, server, tmp_path):
    visit("map")
    server.indexer.start([save_crops(tmp_path / "new", 30)])
    expect(page.locator(".job")).to_have_text(re.compile("30 added.*Add search by words"))
    expect(page.locator(".total")).to_have_text(f"{FIXTURE_COUNT + 30} pictures")
