"""The dashboard in Chromium. All such tests stand in one module: Playwright holds the thread's event loop meanwhile."""

import csv
import time
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect, sync_playwright

from monitor.demo import synth
from monitor.runtime.status import NodeStatus
from tests.support.catalogue import write_wav
from tests.support.programs import require
from tests.support.site import Site

PATIENCE_MS = 120_000
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> & "so" on'
DRAGGED = """bytes => {
    const dragged = new DataTransfer();
    dragged.items.add(new File([new Uint8Array(bytes)], "sale.wav"));
    return dragged;
}"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    program = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, on what the page's policy refuses, and on a request to another host."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(r.url))
        yield page
    assert not faults


def visit(page, site, path):
    page.goto(f"{site.url}{path}{'&' if '?' in path else '?'}token={site.token}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_signing_in_by_keyboard_leads_to_the_page_that_was_asked_for(page, site):
    page.goto(f"{site.url}/plays?kind=spot")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    expect(page.locator("#plays tbody tr")).to_have_count(2)
    assert page.evaluate("document.cookie") == ""
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_play_appears_live_and_trouble_rises_to_the_top(page, own_site):
    visit(page, own_site, "/")
    names = page.locator(".streams tbody th")
    expect(names).to_have_text(["new-york", "paris"])
    page.get_by_role("link", name="new-york").focus()
    own_site.broadcast("new-york", "song-3", time.time() - 5, 5, ended=False)
    own_site.statuses["paris"] = replace(own_site.statuses["paris"], state="down", cause="HTTP 404")
    own_site.node_statuses = [NodeStatus("attic", True, time.time(), 2, 100, 0.1, True)]
    expect(names).to_have_text(["paris", "new-york"])
    expect(page.locator(".streams tbody tr")).to_contain_text(["HTTP 404", "Song 3"])
    expect(page.get_by_text("2 of 100 streams")).to_be_visible()
    expect(page.get_by_role("link", name="new-york")).to_be_focused()


def test_an_empty_installation_says_what_to_do_and_takes_files(page, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("no audio")
    with Site(tmp_path / "data", {}) as site:
        visit(page, site, "/")
        expect(page.get_by_role("heading", name="Add a stream")).to_be_visible()
        page.get_by_role("link", name="catalogue", exact=True).click()
        page.wait_for_load_state()
        page.get_by_label("Kind of the files").select_option("spot")
        page.locator("input[type=file]").set_input_files([notes])
        expect(page.locator("#uploads output")).to_contain_text("notes.txt: ")
        audio = list(write_wav(tmp_path / "sale.wav", synth.spot(100, 5)).read_bytes())
        page.dispatch_event("#drop", "drop", {"dataTransfer": page.evaluate_handle(DRAGGED, audio)})
        expect(page.locator("#uploads output").last).to_have_text("Added")
        page.get_by_role("link", name="sale").click()
        page.wait_for_function("() => document.querySelector('audio')?.duration === 5")

        press(page, "Edit")
        page.get_by_label("Title").fill("Winter sale")
        press(page, "Save")
        expect(page.locator("h1")).to_have_text("Winter sale")
        assert site.catalogue.get("sale").kind == "spot"
        page.wait_for_load_state()
        page.locator("[data-opens=remove]").click()
        press(page, "Remove")
        expect(page.get_by_text("The catalogue is empty")).to_be_visible()


def test_an_export_holds_what_the_filter_shows(page, site):
    visit(page, site, "/plays")
    page.keyboard.press("/")
    page.keyboard.type("band")
    page.get_by_role("search").get_by_label("Stream").select_option("paris")
    press(page, "Filter")
    expect(page.locator("#plays tbody .named a")).to_have_text(["Song 2", "Song 1"])
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [site.plays[0], site.plays[3]]


def test_a_play_is_corrected_and_the_correction_undone(page, own_site):
    visit(page, own_site, f"/plays/{own_site.plays[3]}")
    expect(page.get_by_text("From 0:00 to 0:15")).to_be_visible()
    press(page, "Change reference")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reference").fill("nothing")
    dialog.get_by_label("Reason").fill("the remix")
    press(page, "Change")
    expect(dialog.get_by_role("alert")).to_contain_text("no reference 'nothing'")
    dialog.get_by_label("Reference").fill("song-3")
    press(page, "Change")
    expect(page.locator("h1")).to_contain_text("Song 3")
    page.wait_for_load_state()
    press(page, "Undo")
    dialog.get_by_label("Reason").fill("not the remix")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Song 2")


def test_the_air_is_heard_beside_the_reference_and_from_the_timeline(page, site):
    visit(page, site, f"/plays/{site.plays[1]}")
    page.locator("h1").click()
    for name in "On the air", "The reference":
        length = page.get_by_label(name).evaluate("async (player) => { await player.play(); return player.duration }")
        assert length == pytest.approx(10, abs=0.3)
    assert page.get_by_label("On the air").evaluate("(player) => player.paused")

    visit(page, site, "/streams/paris?date=2026-03-28")
    last_hour = page.locator("[data-hour]").last
    last_hour.click(position={"x": last_hour.bounding_box()["width"] / 120, "y": 9})
    page.wait_for_function("() => Math.round(document.querySelector('audio')?.duration) === 20")


def test_a_schedule_is_reconciled_and_saved(page, site):
    visit(page, site, "/reports/reconcile")
    schedule = b"station,ad_id,date,window\nparis,SHOP0001000,2026-03-28,23:00-23:15\n"
    page.get_by_label("Schedule").set_input_files({"name": "orders.csv", "mimeType": "text/csv", "buffer": schedule})
    press(page, "Show")
    expect(page.locator("#result tbody .badge")).to_have_text(["As ordered"])
    with page.expect_download() as download:
        press(page, "CSV")
    assert "as_ordered" in download.value.path().read_text()


def test_markup_in_a_title_stays_text_and_no_page_is_wider_than_a_phone(page, own_site):
    reference = own_site.catalogue.update("song-3", metadata={"title": MARKUP, "artist": MARKUP, MARKUP: "x" * 200})
    play = own_site.broadcast("paris", reference, aired_at := time.time() - 100)
    day = datetime.fromtimestamp(aired_at, ZoneInfo("Europe/Paris")).date()
    own_site.broadcast("paris", reference, time.time() - 5, 5, ended=False)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "/",
        "/plays",
        f"/plays/{play}",
        f"/streams/paris?date={day}",
        "/catalogue",
        "/catalogue/song-3",
        "/reports?to=2100-01-01",
    ):
        visit(page, own_site, path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
