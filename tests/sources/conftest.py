import pytest

from monitor.sources.timebase import Timebase
from tests.support.encoding import live_mp3, sweep
from tests.support.station import Station


@pytest.fixture
def timebase():
    """Fast enough to keep the tests short, and slow enough that a busy machine's pauses stay under a second or two."""
    return Timebase(speed=6)


@pytest.fixture
def station(timebase):
    with Station(timebase) as station:
        yield station


@pytest.fixture(scope="session")
def mp3():
    """Two minutes of a sweep."""
    return live_mp3(sweep(120))
