import html
import re
import time
from dataclasses import replace

from monitor.ledger import AirLog, Ledger, Run
from monitor.queries.timeline import seconds_of, timeline
from tests.support.daemon import instant
from tests.support.journal import sighting


def test_a_stream_tells_its_state_what_it_plays_and_its_outages(own_site):
    now, air_log = time.time(), AirLog(own_site.journal)
    air_log.heard("paris", now - 4000, now - 3, 9)
    air_log.heard("new-york", now - 4000, now - 60, 9)
    air_log.down("new-york", "HTTP 404")
    own_site.statuses["new-york"] = replace(own_site.statuses["new-york"], state="down", cause="HTTP 404")
    play = own_site.broadcast("paris", "song-1", now - 10, 7, ended=False)

    new_york, paris = own_site.get("/api/v1/streams")["items"]
    assert (paris["state"], paris["level_db"], paris["lag_s"], paris["outages"]) == ("up", -18, 0.5, [])
    assert [playing["id"] for playing in paris["now_playing"]] == [play]
    assert [(gap["cause"], gap["seconds"] >= 60, gap["ongoing"]) for gap in new_york["outages"]] == [
        ("HTTP 404", True, True)
    ]
    assert [stream["name"] for stream in own_site.get("/api/v1/streams", state="down")["items"]] == ["new-york"]
    assert own_site.get("/api/v1/streams", limit=1, cursor="new-york") == {"items": [paris], "next_cursor": None}


def test_outages_are_in_the_streams_zone_and_begin_with_its_monitoring(site):
    assert site.get("/api/v1/streams/paris/outages?from=2026-03-28&to=2026-03-28")["items"] == [
        {
            "start": "2026-03-28T23:30:00.000+01:00",
            "end": "2026-03-28T23:35:00.000+01:00",
            "seconds": 300,
            "cause": "connection refused",
            "ongoing": False,
        }
    ]


def test_each_second_of_a_day_counts_once(own_site):
    start = own_site.journal.air.first_on_record("paris")
    own_site.broadcast("paris", "spot-2", start + 70)
    assert seconds_of(timeline(own_site.journal, "paris", start - 3600, start + 3600)) == {
        "spot": 16,
        "music": 24,
        "silence": 60,
        "outage": 300,
        "unidentified": 3200,
    }


def test_the_day_on_which_the_clocks_change_has_23_hours(site):
    page = site.get("/streams/paris", date="2026-03-29")
    assert re.findall(r"<time>(\d\d):00", page) == ["00", "01", *(f"{hour:02}" for hour in range(3, 24))]
    assert [play for play in site.plays if play in page] == [site.plays[3]]


def troubles_of(page):
    return [" ".join(text.split()) for text in re.findall(r'<time class="strong">(.*?)</time>', page, re.DOTALL)]


def test_a_play_hides_neither_an_outage_nor_dead_air(own_site):
    start = own_site.journal.air.first_on_record("paris")
    own_site.broadcast("paris", "song-1", start + 1790)
    own_site.broadcast("paris", "song-2", start + 2390)
    items = timeline(own_site.journal, "paris", start + 1700, start + 2500)
    assert seconds_of(items) == {"spot": 0, "music": 20, "silence": 60, "outage": 300, "unidentified": 420}
    assert [item.content for item in items[-2:]] == ["silence", "outage"]


def test_an_outage_that_lasts_has_no_end_and_a_whole_day_is_called_so(own_site, monkeypatch):
    now = own_site.journal.air.monitored_until("paris") + 3600
    monkeypatch.setattr(time, "time", lambda: now)
    AirLog(own_site.journal).down("paris", "HTTP 404")
    assert troubles_of(own_site.get("/streams/paris")) == ["Since 01:00:00"]
    now += 2 * 86400
    days = [troubles_of(own_site.get("/streams/paris", date=f"2026-03-{day}")) for day in (29, 30, 31)]
    assert days == [["01:00:00 – 24:00:00"], ["All day"], ["All day so far"]]


def test_all_of_a_days_outages_can_be_reached(own_site):
    start = own_site.journal.air.monitored_until("new-york")
    with own_site.journal.transaction():
        for minute in range(120):
            AirLog(own_site.journal).heard("new-york", start + 60 * minute + 10, start + 60 * minute + 60, 9)
    seen, query = [], "?date=2026-03-28"
    while query:
        page = own_site.get(f"/streams/new-york{query}")
        seen += troubles_of(page)
        query = html.unescape("".join(re.findall(r'href="([^"]*before=[^"#]*)', page)))
    assert len(seen) == len(set(seen)) == 120


def test_a_song_that_a_restart_ended_is_on_the_air_again_once_it_is_heard(own_site):
    now, song, ledger = time.time(), own_site.catalogue.get("song-1"), Ledger(own_site.journal)
    ledger.observe(Run("before", "paris", now - 99), [sighting(song, now - 25, now - 15, state="started")])
    ledger.settle(everything=True)
    assert own_site.get("/api/v1/streams/paris")["now_playing"] == []
    again = replace(sighting(song, now - 8, now, state="started"), reference_start_s=17, reference_end_s=25)
    own_site.statuses["paris"] = replace(own_site.statuses["paris"], sounding={("after", 0): again})
    (playing,) = own_site.get("/api/v1/streams/paris")["now_playing"]
    assert (playing["reference"], playing["reference_end"], round(playing["seconds"])) == ("song-1", 25, 25)
    assert "0:25 / 0:30" in own_site.get("/")
    assert "It is heard again" in own_site.get(f"/plays/{playing['id']}")


def test_the_status_tells_why_a_reload_failed_and_the_daemon_stays_healthy(own_site):
    own_site.config_problem = "the new config was rejected"
    assert own_site.get("/api/v1/status") == {"troubles": [], "config_problem": "the new config was rejected"}
    assert own_site.get("/healthz") == {"status": "ok"}


def test_dead_air_counts_through_a_restart_but_not_through_sound(own_site):
    air_log, start = AirLog(own_site.journal), own_site.journal.air.monitored_until("paris")

    def since(at):
        air_log.silence_started("paris", start + at)
        own_site.statuses["paris"] = replace(own_site.statuses["paris"], state="silent", since=start + at)
        return instant(own_site.get("/api/v1/streams/paris")["since"]) - start

    air_log.heard("paris", start, start + 100, 9)
    assert since(20) == 20
    air_log.down("paris", "the monitor was stopped")
    air_log.heard("paris", start + 130, start + 300, 9)
    assert since(130) == 20
    air_log.silence_ended("paris", start + 200)
    assert since(210) == 210
