import pytest

from monitor.archive import Archive
from monitor.runtime.air_tasks import spots_played
from tests.support.cli import airtally
from tests.support.encoding import live_mp3, sweep
from tests.support.recorded import NOON, received, record, tidy
from tests.support.site import Site

DAY = 86400


def test_a_backup_has_the_air_of_old_spots_of_recent_spots_and_of_holds_and_no_other(catalogue, tmp_path):
    data, backup, air = catalogue.copy(tmp_path / "data"), tmp_path / "backup", live_mp3(sweep(60))
    with Site(data, {"radio": "UTC"}) as site:
        for day in -10, 0, 1:
            record(data, received(air, NOON + day * DAY))
        ids = [site.broadcast("radio", "spot-2", NOON + day * DAY + 20) for day in (-10, 0)]
        spots = [site.journal.plays.get(id) for id in ids]
        (hold,) = site.journal.holds.place("radio", [(NOON + DAY + 10, NOON + DAY + 40)], "a dispute", "ann")
        tidy(data, NOON, lambda *stretch: spots_played(data, *stretch))
        assert airtally("backup", backup, "--data", data).status == 0
    spans = Archive(backup).spans("radio")
    assert len(spans) == 3
    for span, wanted in zip(spans, [*spots, hold], strict=True):
        assert span.start <= wanted.start and span.end >= wanted.end
        assert span.end - span.start == pytest.approx(wanted.end - wanted.start, abs=8)
    tidy(backup, NOON + 1000 * DAY)
    assert Archive(backup).spans("radio") == spans[2:]
