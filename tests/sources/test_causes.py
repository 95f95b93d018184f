from monitor.sources.events import SourceDown
from monitor.sources.timeline import Timeline


def test_an_outage_tells_each_new_cause_of_the_first_address_once():
    timeline = Timeline(began_at=5)
    attempts = [("refused", False), ("timed out", True), ("refused", False), ("HTTP 404", False), ("HTTP 404", False)]
    told = [event for cause, fallback in attempts for event in timeline.disconnect(cause, is_fallback=fallback)]
    assert told == [SourceDown(5, "refused"), SourceDown(5, "HTTP 404")]
