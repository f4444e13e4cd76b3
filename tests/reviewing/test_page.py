"""The page in a real browser."""

import contextlib
import json
import shutil

import PIL.Image
import pytest
from playwright.sync_api import expect, sync_playwright

import leafjax
from leafjax.api.review import serving
from leafjax.io.corrections import read_corrections

from scenes.trays import generate_tray

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture
def page(results):
    with opened(results, pattern="{plant}_{day}.png") as page:
        yield page


@contextlib.contextmanager
def opened(results, **options):
    with sync_playwright() as playwright, serving(results, **options) as address:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors = browser.new_context(viewport={"width": 1280, "height": 720}).new_page(), []
        page.on("pageerror", errors.append)
        page.goto(address)
        expect(page.locator("#message")).to_be_hidden()
        yield page
        browser.close()
        assert not errors


def saved(page, count):
    expect(page.locator("#count")).to_have_text(str(count))
    expect(page.locator("#saved")).to_have_text("Saved")


def test_dots_are_added_moved_removed_and_undone(page, results):
    page.keyboard.press("c")
    page.keyboard.press("0")
    box = page.locator("#canvas").bounding_box()
    x, y, side = (
        box["x"] + box["width"] / 2,
        box["y"] + box["height"] / 2,
        min(box["width"], box["height"]),
    )
    page.mouse.click(x, y)
    saved(page, 1)
    assert read_corrections(results)[-1].points[0] == pytest.approx((128, 128), abs=0.5)
    page.mouse.down()
    page.mouse.move(x + side / 4, y, steps=3)
    page.mouse.up()
    saved(page, 1)
    assert read_corrections(results)[-1].points[0] == pytest.approx((192, 128), abs=0.5)
    page.mouse.click(x + side / 4, y)
    saved(page, 0)
    page.keyboard.press("z")
    saved(page, 1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press(" ")
    saved(page, 2)

    page.keyboard.press("Enter")
    expect(page.locator("#facts")).to_contain_text("The model counts")
    page.keyboard.press("x")
    page.locator("#answer").fill("<b>dead</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#facts")).to_have_text("Excluded: <b>dead</b>")
    expect(page.locator("#progress")).to_have_text("2 of 3 photos checked")
    page.locator("#search").fill("no such photo")
    expect(page.locator("#message")).to_have_text("Nothing matches.")


def test_a_failure_to_save_shows_and_the_edit_goes_through_later(page, results):
    page.route("**/api/rows/*", lambda route: route.abort())
    page.keyboard.press("c")
    expect(page.locator("#failure")).to_contain_text("Not saved")
    assert not read_corrections(results)
    page.unroute("**/api/rows/*")
    saved(page, 0)
    expect(page.locator("#failure")).to_be_hidden()


def test_a_second_tab_is_told_and_overwrites_nothing(page, results):
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#message")).to_be_hidden()
    other.route("**/api/status", lambda route: route.abort())
    page.keyboard.press("c")
    saved(page, 0)
    other.keyboard.press("Enter")
    expect(other.locator("#failure")).to_contain_text("another tab")
    assert [line.points for line in read_corrections(results)] == [()]


def test_a_ruler_sets_the_scale(page, results, table):
    page.keyboard.press("0")
    page.locator("#ruler").click()
    box = page.locator("#canvas").bounding_box()
    for share in (0.25, 0.75):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + share * box["height"])
    page.locator("#answer").fill("64")
    page.keyboard.press("Enter")
    expect(page.locator("#resolution")).to_contain_text("mm to a pixel")
    assert float(page.locator("#resolution").inner_text().split()[0]) == pytest.approx(
        0.5, rel=0.01
    )
    assert {row["unit"] for row in table(results / "traits.csv")} == {"mm"}


def test_a_plants_other_days_are_one_key_away(page):
    page.locator("#curve circle").first.click()
    expect(page.locator("#facts")).to_contain_text("The model counts")
    expect(page.locator("#title")).to_have_text("a_1.png")
    page.keyboard.press("]")
    expect(page.locator("#title")).to_have_text("a_2.png")


def test_a_corner_of_the_grid_is_dragged(tmp_path):
    PIL.Image.fromarray(generate_tray(0, (2, 3))[0]).save(tmp_path / "tray.png")
    leafjax.count(tmp_path / "tray.png", results := tmp_path / "results", tray=(2, 3))

    def outlines():
        return json.loads((results / "regions.json").read_text())["outlines"]

    before = outlines()
    with opened(results) as page:
        page.locator("#grid").click()
        expect(page.locator("#instruction")).to_contain_text("Drag the corners")
        page.keyboard.press("0")
        box = page.locator("#canvas").bounding_box()
        zoom = min(box["width"] / 1020, box["height"] / 720)
        x = box["x"] + box["width"] / 2 + zoom * (before[0][0][0] - 510)
        y = box["y"] + box["height"] / 2 + zoom * (before[0][0][1] - 360)
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 40 * zoom, y, steps=3)
        page.mouse.up()
        with page.expect_response("**/tray"):
            page.keyboard.press("Enter")
    # Half-way down the first pot, its left edge has moved three quarters as far as the corner.
    assert outlines()[0][0][0] - before[0][0][0] == pytest.approx(30, abs=4)
    assert not read_corrections(results)


def test_a_rectangle_takes_only_the_dots_inside_it(page, results):
    page.keyboard.press("0")
    page.locator("#rectangle").click()
    box = page.locator("#canvas").bounding_box()
    side = min(box["width"], box["height"])

    def click(across, down):
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.click(x + across * side, y + down * side)

    click(0, 0)
    click(-0.25, -0.25)
    page.keyboard.press("c")
    page.keyboard.press("0")
    click(0.1, 0.1)
    click(-0.125, -0.125)
    saved(page, 1)
    last = read_corrections(results)[-1]
    assert (last.state, last.rectangle) == ("part", ((64, 64), (128, 128)))
    assert last.points[0] == pytest.approx((96, 96), abs=0.5)
    expect(page.locator("#progress")).to_have_text("0 of 3 photos checked")
    page.locator("#rectangle").click()
    expect(page.locator("#facts")).to_have_text("Checked")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert read_corrections(results)[-1].points[0] == last.points[0]


def test_new_candidates_open_and_a_click_chooses_one(page):
    def with_candidates(route):
        found = [{"label": 7, "doubt": None}, {"label": 3, "doubt": "<b>specks</b>"}]
        route.fulfill(json=route.fetch().json() | {"candidates": found, "searches": 1})

    expect(page.locator("#work")).to_have_text("The tables are up to date")
    page.route("**/api/status", with_candidates)
    with page.expect_request("**/api/choice") as chosen:
        page.get_by_text("Unlikely: <b>specks</b>.").click()
    assert chosen.value.post_data_json == {"label": 3}
    page.unroute_all(behavior="ignoreErrors")
