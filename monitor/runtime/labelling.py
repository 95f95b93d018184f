"""The daemon's task of labelling recorded air that has no labels."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

import structlog

from monitor.base.jobs import Jobs
from monitor.base.logs import Throttle
from monitor.ledger import AirLog
from monitor.pipeline.air_questions import LabelQuestion
from monitor.pipeline.labelling import UNSETTLED_S, label_jobs
from monitor.runtime.status import RunningDaemon
from store.journal import Journal
from store.journal.records import Stretch

log = structlog.get_logger()

_FIRST_WAIT_S = 20.0  # The streams start first.
_EVERY_S = 1800.0
_STRAINED_WAIT_S = 5.0


async def keep_labelling(daemon: RunningDaemon, is_strained: Callable[[], bool]) -> None:
    """Label in one process of low priority, and not at all while live monitoring is strained."""
    processes, began, done_until = Jobs(), time.time(), dict[str, float]()
    nodes, throttle = set[str](), Throttle()

    async def catch_up(stream: str, until: float) -> None:
        data, air = daemon.config.data, daemon.air
        for job in await asyncio.to_thread(label_jobs, data, air, stream, done_until.get(stream, 0), until):
            while is_strained():  # noqa: ASYNC110  # Strain is measured, and no event tells of its end.
                await asyncio.sleep(_STRAINED_WAIT_S)
            stretches = await processes.run(partial(air.ask, LabelQuestion({stream: [job]})))
            await daemon.write(partial(_enter, stream=stream, stretches=stretches))
        done_until[stream] = until

    try:
        await asyncio.sleep(_FIRST_WAIT_S)
        while True:
            if joined := {node.name for node in daemon.nodes() if node.up} - nodes:  # It may bring older air.
                nodes |= joined
                done_until.clear()
            until = max(began, time.time() - UNSETTLED_S)
            for stream in [status.name for status in daemon.streams()]:
                try:
                    await catch_up(stream, until)
                except Exception as error:  # Whatever happens to labelling, monitoring goes on.
                    if throttle.allows():
                        log.warning("cannot label some recorded air; trying again later", stream=stream, cause=error)
            await asyncio.sleep(_EVERY_S)
    finally:
        processes.close()


def _enter(journal: Journal, stream: str, stretches: list[Stretch]) -> None:
    AirLog(journal).labelled(stream, stretches)
