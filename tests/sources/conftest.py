import asyncio
import time

import pytest

from monitor.sources.timebase import Timebase
from tests.support.encoding import live_mp3, sweep
from tests.support.station import Station


@pytest.fixture
async def timebase():
    """Runs fast to keep the tests short, and stands still while a busy machine holds the test up."""
    last = time.monotonic(), 0

    def steady():
        ticked_at, elapsed_s = last
        return elapsed_s + min(time.monotonic() - ticked_at, 0.04)

    async def tick():
        nonlocal last
        while True:
            last = time.monotonic(), steady()
            await asyncio.sleep(0.02)

    ticking, began_at = asyncio.create_task(tick()), time.time()
    yield Timebase(6, lambda: began_at + steady(), steady)
    ticking.cancel()


@pytest.fixture
def station(timebase):
    with Station(timebase) as station:
        yield station


@pytest.fixture(scope="session")
def mp3():
    """Two minutes of a sweep."""
    return live_mp3(sweep(120))
