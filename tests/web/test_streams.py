import re
import time
from dataclasses import replace

from monitor.ledger import AirLog
from monitor.queries.timeline import seconds_of, timeline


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
    assert [(gap["cause"], gap["seconds"] >= 60) for gap in new_york["outages"]] == [("HTTP 404", True)]
    assert [stream["name"] for stream in own_site.get("/api/v1/streams", state="down")["items"]] == ["new-york"]
    assert own_site.get("/api/v1/streams", limit=1, cursor="new-york") == {"items": [paris], "next_cursor": None}


def test_outages_are_in_the_streams_zone_and_begin_with_its_monitoring(site):
    assert site.get("/api/v1/streams/paris/outages?from=2026-03-28&to=2026-03-28")["items"] == [
        {
            "start": "2026-03-28T23:30:00.000+01:00",
            "end": "2026-03-28T23:35:00.000+01:00",
            "seconds": 300,
            "cause": "connection refused",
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
