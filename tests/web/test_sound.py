"""Labels and impairments in the dashboard and the API."""

import time
from datetime import datetime

from monitor.ledger import AirLog
from store.journal.records import Stretch


def test_a_streams_day_and_the_report_show_what_its_air_held(own_site):
    start = datetime.fromisoformat("2026-03-28T22:00:00+00:00").timestamp()
    stretches = [Stretch(start + 200, start + 500, "speech"), Stretch(start + 500, start + 620, "both")]
    AirLog(own_site.journal).labelled("paris", stretches)
    day = own_site.ask("GET", "/streams/paris?date=2026-03-28").text
    assert day.count('<rect class="sound-speech"') == day.count('<rect class="sound-both"') == 1
    assert "Speech over music" in day
    rows = own_site.get("/api/v1/reports/content", detail="true", stream="paris")["items"]
    assert [(row["content"], row["seconds"], row["identified"]) for row in rows] == [
        ("speech", 300, False),
        ("both", 120, False),
    ]
    assert "Each stretch" in own_site.ask("GET", "/reports/content").text


def test_an_impaired_stream_is_not_simply_up(own_site):
    AirLog(own_site.journal).impairment("paris", "dead_channel", time.time() - 100, "the left channel has no sound")
    assert "The left channel has no sound" in own_site.ask("GET", "/").text
    assert {row["name"]: row["impairments"] for row in own_site.get("/api/v1/streams")["items"]} == {
        "new-york": [],
        "paris": ["dead_channel"],
    }
    assert 'airtally_stream_impaired{stream="paris"} 1.0' in own_site.ask("GET", "/metrics").text
