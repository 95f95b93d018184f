from datetime import datetime
from functools import cache

import pytest

from monitor.ledger import AirLog
from tests.support.encoding import live_mp3, sweep
from tests.support.recorded import received, record
from tests.support.site import Site

ZONES = {"paris": "Europe/Paris", "new-york": "America/New_York"}


@cache
def _air():
    return live_mp3(sweep(20))


def _on_the_air(data):
    """Two hours of 28 March 2026 with five plays, and in Paris an outage, a silence and 20 s of recorded air."""
    with Site(data, ZONES) as site:
        start = datetime.fromisoformat("2026-03-28T22:00:00+00:00").timestamp()
        air_log, searched = AirLog(site.journal), 100
        air_log.heard("new-york", start, start + 7200, searched)
        air_log.heard("paris", start, start + 1800, searched)
        air_log.down("paris", "connection refused")
        air_log.heard("paris", start + 2100, start + 7200, searched)
        air_log.silence_started("paris", start + 2400)
        air_log.silence_ended("paris", start + 2460)
        site.plays = [
            site.broadcast("paris", "song-1", start + 60),
            site.broadcast("paris", "spot-1", start + 120),
            site.broadcast("new-york", "song-2", start + 180),
            site.broadcast("paris", "song-2", start + 3700, 15),
            site.broadcast("new-york", "spot-1", start + 3800),
        ]
        record(data, received(_air(), start + 115), "paris")
        yield site


@pytest.fixture(scope="session")
def site(catalogue, tmp_path_factory):
    """Shared: only read it."""
    yield from _on_the_air(catalogue.copy(tmp_path_factory.mktemp("site")))


@pytest.fixture
def own_site(catalogue, tmp_path):
    yield from _on_the_air(catalogue.copy(tmp_path / "data"))
