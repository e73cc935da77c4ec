import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from cad_tasks.report.facts import File
from cad_tasks.report.pages import card_page
from cad_tasks.report.render import render_html
from cad_tasks.report.write import write_index
from tests.report.examples import awkward_night, full_night, whole_leaderboard
from tests.report.reading import night_html

PHONES, DESKTOP = (360, 390), 1280
# Text that sticks out of its chart is cut off.
CLIPPED_LABELS = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const own = text.getBoundingClientRect(), chart = text.ownerSVGElement.getBoundingClientRect();
    return own.left < chart.left - 1 || own.right > chart.right + 1;
}).map(text => text.textContent)"""

# A cell past the edge must be scrolled to, and one too narrow prints over its neighbour.
HIDDEN_CELLS = """() => [...document.querySelectorAll("th, td")].filter(cell => {
    const text = document.createRange();
    text.selectNodeContents(cell);
    const right = text.getBoundingClientRect().right;
    return right > Math.min(innerWidth, cell.getBoundingClientRect().right + 2);
}).map(cell => cell.textContent.trim())"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    folder, facts = tmp_path_factory.mktemp("reports"), full_night("alizadeh")
    big = File("north-east-outpatients-2026-03-09.csv", "scoring", 2_345_678, 1_234_567, 111_111)
    facts = replace(facts, leaderboard=whole_leaderboard(), files=(big,))
    awkward = awkward_night("<script>console.error(1)</script><img src=a.png>" + "_long" * 30)
    (folder / "night.html").write_text(night_html(facts), "utf-8")
    (folder / "awkward.html").write_text(night_html(awkward), "utf-8")
    (folder / "card.html").write_text(render_html("card.html", card_page(facts.champion)), "utf-8")
    write_index(facts.nights, folder, is_synthetic=True)
    return folder


@pytest.mark.parametrize("name", ["night", "awkward", "card", "index"])
def test_a_page_opens_with_no_error_and_no_request_and_fits_the_screen(browser, documents, name):
    address = (documents / f"{name}.html").as_uri()
    complaints, requests = [], []
    with browser.new_page() as page:
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.evaluate(
            "document.fonts.ready.then(f => [...f].some(x => x.status == 'loaded'))"
        )

        for width in (DESKTOP, *PHONES):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(CLIPPED_LABELS) == []
            assert page.evaluate(HIDDEN_CELLS) == []
        assert page.locator("figure").count() == page.get_by_role("img", name=" ").count()
        assert page.locator("script, img").count() == 0

    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def test_the_banner_does_not_cover_a_heading_that_a_link_leads_to(browser, documents):
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto((documents / "night.html").as_uri())
        page.get_by_role("link", name="The files").click()
        banner, heading = (page.locator(each).bounding_box() for each in (".synthetic", "#quality"))
    assert banner["y"] + banner["height"] <= heading["y"] < 200
