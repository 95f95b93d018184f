import asyncio

import pytest

from tests.support.encoding import live_mp3, sweep
from tests.support.station import Station
from tests.support.stopwatch import Stopwatch


@pytest.fixture
async def stopwatch():
    """Stands still while a busy machine holds the test up, and so do the event loop's timeouts."""
    stopwatch = Stopwatch()
    stopwatch.drive(asyncio.get_running_loop())
    return stopwatch


@pytest.fixture
def timebase(stopwatch):
    """Runs fast to keep the tests short."""
    return stopwatch.timebase(6)


@pytest.fixture
def station(timebase):
    with Station(timebase) as station:
        yield station


@pytest.fixture(scope="session")
def mp3():
    """Two minutes of a sweep."""
    return live_mp3(sweep(120))
