"""When a connection is given up, on a machine that is itself held up."""

import asyncio

from monitor.sources.connection import Watchdog
from monitor.sources.timebase import Timebase
from monitor.sources.transport import Attempt
from tests.support.listening import stream_config


class Machine:
    """Its time passes only in `busy`, in steps between which the event loop has a turn."""

    def __init__(self):
        self.now = 0.0
        asyncio.get_running_loop().time = lambda: self.now
        timebase = Timebase(1, lambda: self.now, lambda: self.now)
        self.watchdog = Watchdog(Attempt(stream_config("http://127.0.0.1/"), None, timebase))

    async def busy(self, work, step_s):
        """The watchdog's verdict. `step_s(now)` is how long the next turn takes."""
        verdict = asyncio.create_task(self.watchdog.run(work))
        while not verdict.done():
            await asyncio.sleep(0)
            self.now += step_s(self.now)
        return verdict.result()


async def test_one_hold_up_at_the_deadline_delays_the_verdict_only_a_little():
    machine = Machine()
    cause = await machine.busy(asyncio.Event().wait(), lambda now: 1 if 10.9 < now < 11.5 else 0.002)
    assert cause == "there is no answer"
    assert 13 < machine.now < 14


async def test_a_machine_that_stays_slow_gives_the_work_its_turns():
    async def connect_and_hear():
        for _ in range(25):
            await asyncio.sleep(0)
        machine.watchdog.feed(usable=True)

    machine = Machine()
    assert await machine.busy(connect_and_hear(), lambda _: 1) is None


async def test_it_names_itself_as_a_cause_if_that_is_not_enough():
    machine = Machine()
    cause = await machine.busy(asyncio.Event().wait(), lambda _: 1)
    assert cause == "there is no answer, or this machine cannot keep up"
    assert machine.now < 60
