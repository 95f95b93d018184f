"""The dashboard in Chromium. All such tests stand in one module: Playwright holds the thread's event loop meanwhile."""

import csv
import os
import subprocess
import time
from dataclasses import replace
from datetime import datetime
from urllib.parse import parse_qsl
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect, sync_playwright

from monitor.config import load_config
from monitor.config.http import Http
from monitor.demo import synth
from monitor.runtime.status import NodeStatus
from tests.support.catalogue import write_wav
from tests.support.programs import require
from tests.support.site import Site

PATIENCE_MS = 120_000
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> & "so" on'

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


def dialog_of(page):
    return page.get_by_role("dialog")


def renew(page):
    """As when the user comes back to the tab, so that no test waits for the page's own timer."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def drop(page, *paths):
    """A real drop, which can hold folders."""
    session, dragged = (
        page.context.new_cdp_session(page),
        {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1},
    )
    for type in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": type, "x": 300, "y": 200, "data": dragged})


def saved_rows(page, button):
    with page.expect_download() as download:
        press(page, button)
    with download.value.path().open(encoding="utf-8-sig") as file:
        return download.value.suggested_filename, list(csv.DictReader(file))


def test_signing_in_by_keyboard_leads_to_the_page_that_was_asked_for(page, site):
    page.goto(f"{site.url}/plays?kind=spot")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token is not known, or has expired.")
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    expect(page.locator("#plays tbody tr")).to_have_count(2)
    assert page.evaluate("document.cookie") == ""
    page.get_by_role("link", name="Catalogue").click()
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("Song")


def test_a_play_appears_live_and_trouble_rises_to_the_top(page, own_site):
    visit(page, own_site, "/")
    names = page.locator(".streams tbody th")
    expect(names).to_have_text(["new-york", "paris"])
    page.get_by_role("link", name="new-york").focus()
    own_site.broadcast("new-york", "song-3", time.time() - 5, 5, ended=False)
    own_site.statuses["paris"] = replace(own_site.statuses["paris"], state="down", cause="HTTP 404")
    own_site.node_statuses = [NodeStatus("attic", True, time.time(), 2, 100, 0.1, True)]
    own_site.config_problem = "the new config was rejected"
    expect(names).to_have_text(["paris", "new-york"])
    expect(page.get_by_text("The new config was rejected")).to_be_visible()
    expect(page.locator(".streams tbody tr")).to_contain_text(["HTTP 404", "Song 3"])
    expect(page.get_by_text("2 of 100 streams")).to_be_visible()
    expect(page.get_by_role("link", name="new-york")).to_be_focused()


def test_a_page_whose_daemon_stops_says_so_in_view_and_is_dimmed(page, tmp_path):
    page.set_viewport_size({"width": 1000, "height": 400})
    with Site(tmp_path, {f"radio-{number}": "UTC" for number in range(20)}) as site:
        visit(page, site, "/")
        page.get_by_role("link", name="radio-9").scroll_into_view_if_needed()
    renew(page)
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.locator("#now")).to_have_css("filter", "grayscale(1)")
    with Site(tmp_path, {}, http=Http(listen=site.url.removeprefix("http://"))):
        renew(page)
        expect(page.locator("#offline")).to_be_hidden()
        expect(page.locator("#now")).to_have_css("filter", "none")


def test_a_day_that_is_left_open_goes_on_to_the_next_as_a_whole(page, site, monkeypatch):
    now = datetime.fromisoformat("2026-03-28T23:59:59+01:00").timestamp()
    monkeypatch.setattr(time, "time", lambda: now)
    visit(page, site, "/streams/paris")
    expect(page.get_by_label("Day", exact=True)).to_have_value("2026-03-28")
    now += 2
    renew(page)
    expect(page).to_have_title("paris, 2026-03-29 · airtally")
    expect(page.get_by_label("Day", exact=True)).to_have_value("2026-03-29")
    expect(page.get_by_label("From, or click")).to_have_value("2026-03-29T00:00")
    expect(page.get_by_label("The day before")).to_have_attribute("href", "?date=2026-03-28")
    assert "2026-03-29" in page.get_by_role("link", name="List the day").get_attribute("href")


def test_an_empty_installation_says_what_to_do_and_takes_files(page, tmp_path):
    folder = tmp_path / "delivery"
    write_wav(folder / "winter" / "sale.wav", synth.spot(100, 5))
    (folder / "zero.mp3").write_text("no audio")
    (folder / "cover.jpg").write_text("a picture")
    (folder / ".DS_Store").write_text("hidden")
    with Site(tmp_path / "data", {}) as site:
        visit(page, site, "/")
        subprocess.run(page.locator("#make-secret").inner_text(), shell=True, cwd=tmp_path, check=True)
        (tmp_path / "config.toml").write_text(page.locator("#add-webhook").inner_text())
        assert [len(key) for key in load_config(tmp_path / "config.toml").webhooks[0].signing_keys()] == [32]

        page.get_by_role("link", name="catalogue", exact=True).click()
        page.wait_for_load_state()
        page.get_by_label("Advertiser").fill("Example Bakery")
        drop(page, folder)
        expect(page.locator("#uploads h2")).to_have_text("3 files: 1 failed, 1 added, 1 skipped")
        expect(page.locator("#uploads output")).to_contain_text(["It is not audio", "Added as a spot", "Skipped"])
        page.get_by_role("link", name="winter/sale").click()
        page.wait_for_function("() => document.querySelector('audio')?.duration === 5")

        press(page, "Edit")
        page.get_by_label("Title").fill("Winter sale")
        press(page, "Save")
        expect(page.locator("h1")).to_have_text("Winter sale")
        assert site.catalogue.get("winter/sale").metadata["advertiser"] == "Example Bakery"
        page.wait_for_load_state()
        page.locator("[data-opens=remove]").click()
        press(page, "Remove")
        expect(page.get_by_text("The catalogue is empty")).to_be_visible()


def test_uploads_say_what_they_changed_and_outlast_a_click_on_a_link(page, own_site, tmp_path):
    known = write_wav(tmp_path / "mine.wav", synth.spot(101, 4))
    own_site.catalogue.add_file(known)
    visit(page, own_site, "/catalogue")
    held = []
    page.route("**/api/v1/references?*", lambda route: held.append(route), times=1)
    page.get_by_label("Kind of the files").select_option("spot")
    page.locator("input[type=file]").set_input_files([known, write_wav(tmp_path / "spot-2.wav", synth.spot(102, 4))])
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Song 1").click()
    expect(opened.value.locator("h1")).to_have_text("Song 1")
    assert page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    held[0].continue_()
    expect(page.locator("#uploads h2")).to_have_text("2 files: 1 failed, 1 to check")
    outcomes = page.locator("#uploads output")
    expect(outcomes).to_contain_text(["is taken by other audio", "its kind is now “spot” (it was “music”)"])
    press(page, "Replace its audio")
    expect(outcomes.last).to_contain_text("Its audio was replaced")
    assert own_site.catalogue.get("spot-2").duration_s == pytest.approx(4)


def test_an_edit_saves_only_what_was_changed_in_it(page, own_site):
    own_site.catalogue.update("song-1", metadata={"title": "Song 1", "artist": "Band 1", "notes": "two\nlines"})
    visit(page, own_site, "/catalogue/song-1")
    press(page, "Edit")
    page.get_by_label("Album").fill("A slip")
    press(page, "Cancel")
    press(page, "Edit")
    own_site.catalogue.update("song-1", metadata={"title": "Song 1", "artist": "Another tab", "notes": "two\nlines"})
    page.get_by_label("Advertiser").fill("shop 2")
    expect(page.locator("#suggestions option")).to_have_text(["Shop 2"])
    page.get_by_label("Advertiser").fill("Shop 2")
    press(page, "Save")
    expect(page.locator(".heading p")).to_contain_text("Shop 2 · Spot")
    saved = own_site.catalogue.get("song-1").metadata
    assert saved == {"title": "Song 1", "artist": "Another tab", "notes": "two\nlines", "advertiser": "Shop 2"}


def test_an_export_holds_what_the_form_says_and_the_page_shows(page, own_site):
    reference = own_site.catalogue.update("song-3", metadata={"artist": "Band 3", "Tunecode": "T-17"})
    on_air = own_site.broadcast("paris", reference, time.time() - 5, 5, ended=False)
    visit(page, own_site, "/plays")
    page.keyboard.press("/")
    page.keyboard.type("band")
    page.get_by_role("search").get_by_label("Stream").select_option("paris")
    name, rows = saved_rows(page, "CSV")
    assert name.startswith("plays_paris_band_")
    assert [row["id"] for row in rows] == [own_site.plays[0], own_site.plays[3], on_air]
    assert rows[-1]["Tunecode"] == "T-17"
    expect(page.locator("#plays tbody .named a")).to_have_text(["song-3", "Song 2", "Song 1"])
    page.get_by_label("Columns").fill("stream, tunecode")
    assert saved_rows(page, "CSV")[1][-1] == {"stream": "paris", "Tunecode": "T-17"}


def test_a_reports_filters_stay_through_a_reload_and_another_tab(page, site):
    def filters():
        return sorted(parse_qsl(page.evaluate("location.search.slice(1)")))

    visit(page, site, "/reports/airplay?stream=nowhere&stream=paris&stream=new-york&from=20260328&kind=music")
    page.get_by_label("Shortest music").fill("0")
    wanted = filters()
    assert [value for _, value in wanted] == ["20260328", "music", "0", "new-york", "nowhere", "paris"]
    page.reload()
    expect(page.locator("#result")).to_contain_text("no stream is named 'nowhere'")
    expect(page.get_by_label("Shortest music")).to_have_value("0")
    page.get_by_role("link", name="Uptime").click()
    expect(page.locator("#result tbody")).to_contain_text("Connection refused", ignore_case=True)
    expect(page.get_by_text("Kind: music (not used here)")).to_be_visible()
    page.get_by_label("Day begins").fill("06:00")
    page.get_by_role("link", name="Airplay").click()
    expect(page.get_by_label("Kind")).to_have_value("music")
    assert filters() == sorted([*wanted, ("day_start", "06:00")])


def test_a_play_is_corrected_and_the_correction_undone(page, own_site):
    visit(page, own_site, f"/plays/{own_site.plays[3]}")
    expect(page.get_by_text("From 0:00 to 0:15")).to_be_visible()
    press(page, "Change reference")
    dialog = dialog_of(page)
    dialog.get_by_label("Reference").fill("nothing")
    dialog.get_by_label("Reason").fill("the remix")
    press(page, "Change")
    expect(dialog.get_by_role("alert")).to_contain_text("no reference 'nothing'")
    dialog.get_by_label("Reference").fill("song-3")
    press(page, "Change")
    expect(page.locator("h1")).to_contain_text("Song 3")
    expect(page.locator(".figures dd").last).to_have_text("By ear")
    page.wait_for_load_state()
    press(page, "Undo")
    dialog.get_by_label("Reason").fill("not the remix")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Song 2")


def test_an_undo_names_its_correction_and_is_refused_once_another_tab_has_undone_it(page, own_site):
    play = own_site.plays[3]
    corrections = f"/api/v1/plays/{play}/corrections"
    own_site.ask("POST", corrections, json={"action": "reassign", "reference": "song-3", "reason": "the remix"})
    own_site.ask("POST", corrections, json={"action": "mark_false", "reason": "a cover"})
    visit(page, own_site, f"/plays/{play}")
    press(page, "Undo")
    expect(dialog_of(page)).to_contain_text("a cover")
    own_site.ask("POST", corrections, json={"action": "undo", "reason": "in another tab"})
    dialog_of(page).get_by_label("Reason").fill("no cover")
    press(page, "Undo")
    expect(dialog_of(page).get_by_role("alert")).to_contain_text("changed since you saw it")
    assert own_site.get(f"/api/v1/plays/{play}")["reference"] == "song-3"
    press(page, "Cancel")
    expect(page.locator("#undo")).to_contain_text("the remix")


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


def test_a_schedule_is_reconciled_and_saved_and_one_that_was_edited_is_asked_for_again(page, site, tmp_path):
    visit(page, site, "/reports/reconcile")
    (schedule := tmp_path / "orders.csv").write_text(
        "station,ad_id,date,window\nparis,SHOP0001000,03/04/2026,23:00-23:15\n"
    )
    page.get_by_label("Schedule").set_input_files(schedule)
    press(page, "Show")
    expect(page.get_by_role("alert")).to_contain_text("set “Date order” to dmy or mdy")
    schedule.write_text(schedule.read_text().replace("03/04/2026", "2026-03-28"))
    os.utime(schedule, (1e9, 1e9))
    press(page, "CSV")
    expect(page.get_by_role("alert")).to_contain_text("orders.csv has been changed")
    page.get_by_label("Schedule").set_input_files(schedule)
    name, rows = saved_rows(page, "CSV")
    assert name.startswith("reconcile_orders_") and [row["result"] for row in rows] == ["as_ordered"]
    expect(page.locator("#result tbody .badge")).to_have_text(["As ordered"])


def test_the_air_of_a_missed_order_is_held_with_one_press(page, site, tmp_path):
    visit(page, site, "/reports/reconcile")
    (schedule := tmp_path / "orders.csv").write_text(
        "station,ad_id,date,window\nparis,SHOP0002000,2026-03-28,23:00-23:15"
    )
    page.get_by_label("Schedule").set_input_files(schedule)
    press(page, "Show")
    press(page, "Hold 1 window")
    expect(page.get_by_text("The air of the missed orders is on hold.")).to_be_visible()
    (hold,) = (hold for hold in site.journal.holds.in_force() if hold.reason == "an order was missed")
    site.journal.holds.release([hold.number], "test")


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


def test_a_long_name_of_a_stream_is_shown_whole(page, tmp_path):
    name = "Radio Example Nord-Pas-de-Calais, regional feed 104.7"
    with Site(tmp_path, {name: "UTC"}) as site:
        visit(page, site, "/")
        assert page.get_by_role("link", name=name).evaluate("(link) => link.scrollWidth <= link.clientWidth")


def test_days_are_closed_and_reopened_and_air_is_held(page, own_site):
    def send(opener, verb, **fields):
        press(page, opener)
        for name, value in fields.items():
            dialog_of(page).locator(f"[name={name}]").fill(value)
        dialog_of(page).get_by_role("button", name=verb, exact=True).click()

    visit(page, own_site, "/billing")
    send("Close days", "Close", day="2026-03-31")
    expect(page.locator("#closings")).to_contain_text("Up to and including 2026-03-31, on all streams")
    assert "Its day is" in own_site.get(f"/plays/{own_site.plays[0]}")
    send("Reopen", "Reopen", reason="a credit note")
    expect(page.locator("#closings")).to_contain_text("by main token: a credit note")
    send("Hold air", "Hold", reason="order 7", to="2026-03-28T10:00", **{"from": "2026-03-28T06:00"})
    expect(page.locator("#holds")).to_contain_text("2026-03-28 06:00:00 to 2026-03-28 10:00:00")
    send("Release", "Release")
    expect(page.locator("#holds")).to_contain_text("No air is on hold.")


def test_streams_are_imported_edited_paused_and_removed(page, own_site, tmp_path):
    (sheet := tmp_path / "stations.csv").write_text(
        "name,url,market,user,password\none,https://a.invalid/x,Paris,ann,pw\n"
    )
    visit(page, own_site, "/stream-sheet")
    page.locator("[name=file]").set_input_files(sheet)
    press(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("1 added")
    visit(page, own_site, "/stream-settings/one")
    page.get_by_label("Tags").fill("group = Example")
    page.get_by_label("Days that its air").fill("30")
    press(page, "Pause")
    expect(page.locator("#streams")).to_contain_text("Paused")
    saved = own_site.get("/api/v1/stream-settings/one")
    assert (saved["tags"], saved["archive_days"], saved["password"]) == ({"group": "Example"}, 30, "***")
    page.get_by_role("link", name="one", exact=True).click()
    page.get_by_label("Address", exact=True).fill("https://b.invalid/x")
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("it lost its username and password")
    press(page, "Remove")
    dialog_of(page).get_by_role("button", name="Remove").click()
    page.get_by_role("link", name="Add a stream").click()
    page.get_by_label("Name, which").fill("two")
    page.get_by_label("Address", exact=True).fill("air.mp3")
    press(page, "Try it")
    expect(page.locator("#outcome")).to_contain_text("Not a URL")
    page.get_by_label("Address", exact=True).fill("https://b.invalid/x")
    press(page, "Save")
    expect(page.locator("#streams")).to_contain_text("two")
    assert [row.name for row in own_site.journal.added_streams.all()] == ["two"]


def test_an_admin_imports_stations_and_lets_a_customer_in_who_sees_only_its_own(page, own_site, tmp_path):
    (sheet := tmp_path / "stations.csv").write_text("name,url,timezone\nlyon,https://a.invalid/x,Europe/Paris\n")
    visit(page, own_site, "/stream-sheet")
    page.locator("[name=file]").set_input_files(sheet)
    press(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("1 added")
    start = datetime.fromisoformat("2026-03-27T08:00:00+01:00").timestamp()
    own_site.broadcast("lyon", "spot-1", start)
    rivals = own_site.broadcast("lyon", "spot-2", start + 60)
    page.get_by_role("link", name="Tokens").click()
    press(page, "New token")
    page.get_by_label("Name").fill(f"Shop {MARKUP}")
    page.get_by_label("Advertisers").fill("shop 1\n\nShop 9\n")
    press(page, "Make")
    expect(page.locator("#tokens")).to_contain_text(f"Shop {MARKUP}")
    expect(page.locator("#issued")).to_contain_text("No reference has the advertiser 'Shop 9' yet.")
    link = page.locator("[data-shows=link]").inner_text()

    with page.context.browser.new_context() as theirs:
        customer = theirs.new_page()
        customer.goto(link, timeout=PATIENCE_MS)
        names = ["Campaigns", "Now", "Plays", "Catalogue", "Charts", "Reports", "API"]
        expect(customer.get_by_label("Main").get_by_role("link")).to_have_text(names)
        expect(customer.locator("#airings li")).to_contain_text(["new-york", "paris", "lyon"])
        assert "Spot 2" not in customer.content() and "Song" not in customer.content()
        customer.get_by_label("2026-03-28 at 23: 1").click()
        expect(customer.locator("#airings li")).to_contain_text(["paris"])
        played = "async (audio) => { audio.muted = true; await audio.play(); return audio.duration }"
        assert customer.locator("audio").evaluate(played) == pytest.approx(10, abs=0.5)
        with theirs.expect_page(timeout=PATIENCE_MS) as proof:
            customer.get_by_role("link", name="Proof of play").click()
        expect(proof.value.locator("tbody tr")).to_have_count(3)
        assert customer.goto(f"{own_site.url}/plays/{rivals}").status == 404

        page.get_by_role("button", name="Remove Shop").click()
        dialog_of(page).get_by_role("button", name="Remove").click()
        expect(page.locator("#tokens")).to_contain_text("There is no named token yet.")
        assert customer.goto(own_site.url).status == 401


def test_the_charts_draw_a_week_and_lead_to_the_whole_chart(page, site):
    visit(page, site, "/charts?week=2026-03-23")
    expect(page.locator("#songs li").first).to_contain_text("Song")
    expect(page.locator("#advertisers li")).to_contain_text(["100.0%"])
    page.locator("#advertisers").get_by_role("link", name="The whole chart").click()
    expect(page.locator("#result tbody tr")).to_contain_text(["100.0%"])


def test_the_inbox_is_cleared_by_keyboard_and_a_stretch_is_found_everywhere(page, discovered, tmp_path):
    with Site(discovered.copy(tmp_path / "data"), {"one": "UTC", "two": "UTC"}) as site:
        visit(page, site, "/discoveries")
        expect(page.locator("#length")).to_contain_text(" s, as on ")
        for key in "jxukssn":
            page.keyboard.press(key)
            expect(page.locator("#length")).to_contain_text(" s, as on ")
        expect(page.get_by_label("Trim the start, s")).to_have_value("0.2")
        for text, key in (MARKUP, "Tab"), ("Rival", "Enter"):
            page.keyboard.insert_text(text)
            page.keyboard.press(key)
        page.keyboard.press("x")
        expect(page.locator("#outcome")).to_contain_text("Dismissed")
        expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
        assert site.get("/api/v1/discoveries")["items"] == []
        assert [play["title"] for play in site.get("/api/v1/plays", advertiser="Rival")["items"]] == [MARKUP] * 3

        visit(page, site, "/streams/one?listen=2026-06-01T12:00:04")
        page.evaluate("Object.assign(document.querySelector('audio'), {playbackRate: 0, currentTime: 0})")
        page.get_by_label("Seconds from the player").fill("7")
        press(page, "Find everywhere")
        expect(page.get_by_role("heading", name="3 airings on 2 streams")).to_be_visible()
