"""The daemon's tasks about the recorded air: keeping it in bounds, searching it, and comparing it with itself."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from math import inf
from pathlib import Path

import structlog

from monitor.archive.janitor import Janitor
from monitor.archive.play_mirror import mirror_plays
from monitor.base.jobs import Jobs
from monitor.base.logs import Throttle
from monitor.base.processes import cores
from monitor.config import Config
from monitor.pipeline.air_store import STRAINED_LOAD, AirStore
from monitor.pipeline.look_back import FRESH_S, Job, enter, plan
from monitor.pipeline.promotion import look_backs, sparse_among
from monitor.runtime.labelling import keep_labelling
from monitor.runtime.promoting import keep_promoting
from monitor.runtime.status import RunningDaemon
from store.errors import AirtallyError
from store.index import Index
from store.intervals import Interval, seconds, within
from store.journal import Journal
from store.journal.streams import Retention

log = structlog.get_logger()
_mirror_throttle = Throttle()

ALL_AIR_EVERY_S = 300.0
"""So often the new air is compared with all that is held, which costs the same however little is new."""

_POLL_S = 1.0
_SETTLE_S = FRESH_S + 2  # By then the workers have the spot, and have announced it if it is on the air.
_MIRROR_EVERY_S = 2.0
_RETRY_S = 600.0
_JOINING_S = 10.0  # A node that joins brings old air, which can take this long to be listed.
_STRAINED_LAG_S = 5.0


async def run_air_tasks(daemon: RunningDaemon) -> None:
    """Run the janitor, promotion, the look-back and discovery, until this is cancelled."""
    config = daemon.config
    async with asyncio.TaskGroup() as tasks:
        spots, holds = partial(spots_played, config.data), partial(on_hold, config.data)
        tasks.create_task(Janitor(config.data, config.archive, spots, holds, partial(retentions, config.data)).run())
        tasks.create_task(_keep_mirroring(config))
        tasks.create_task(keep_labelling(daemon, partial(_is_strained, daemon)))
        tasks.create_task(keep_promoting(daemon))
        if config.archive.look_back:
            tasks.create_task(LookBack(daemon).run())
        if config.archive.enabled and config.archive.discover:
            tasks.create_task(keep_comparing(daemon))


async def update_mirror(config: Config) -> None:
    """Copy the latest plays beside the air, or take them back into a restored journal. A failure is only logged."""

    def update() -> int:
        with Journal(config.data) as journal:
            return mirror_plays(journal, config.data, config.archive)

    try:
        if restored := await asyncio.to_thread(update):
            log.warning("the journal is older than the recorded air, and got its plays back", plays=restored)
    except (AirtallyError, OSError) as error:
        if _mirror_throttle.allows():
            log.error("cannot copy the plays beside the recorded air", cause=error)


async def _keep_mirroring(config: Config) -> None:
    while True:
        await asyncio.sleep(_MIRROR_EVERY_S)
        await update_mirror(config)


def spots_played(data_dir: Path, stream: str, start: float, end: float) -> list[Interval]:
    with Journal(data_dir, create=False) as journal:
        return spots_in(journal, stream, start, end)


def spots_in(journal: Journal, stream: str, start: float, end: float) -> list[Interval]:
    plays = journal.plays.overlapping(stream, start, end)
    return [Interval(p.start, p.end) for p in plays if p.reference.kind == "spot" and p.status in ("open", "final")]


def on_hold(data_dir: Path) -> dict[str, list[Interval]]:
    with Journal(data_dir, create=False) as journal:
        return journal.holds.spans()


def retentions(data_dir: Path) -> dict[str, Retention]:
    with Journal(data_dir, create=False) as journal:
        return journal.streams.retentions()


class LookBack:
    """It searches the latest air first, at a low priority, and not at all while live monitoring is strained."""

    def __init__(self, daemon: RunningDaemon) -> None:
        self._daemon = daemon
        self._data_dir = daemon.config.data
        self._air_store = daemon.air
        self._index = Index(self._data_dir)
        self._generation = self._newest = -1
        self._done_for: tuple[int, set[str]] | None = None
        self._retry_at = 0.0
        self._processes = Jobs()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for step in self._seek_new_spots, self._seek_promoted:
                    tasks.create_task(_repeat(step))
        finally:
            self._processes.close()

    async def _seek_new_spots(self) -> None:
        newest = await self._newest_spot()
        nodes = _nodes_up(self._daemon)  # A node that returns has air to search.
        if newest >= 0 and ((newest, nodes) != self._done_for or time.monotonic() > self._retry_at):
            await asyncio.sleep(_SETTLE_S)
            if not await self._round(await self._newest_spot()):
                self._done_for, self._retry_at = (newest, nodes), time.monotonic() + _RETRY_S

    async def _seek_promoted(self) -> None:
        """Search all the air for the next batch of references that have joined the deep index."""
        await asyncio.sleep(_SETTLE_S)
        if ids := await asyncio.to_thread(self._promoted):
            await asyncio.sleep(_SETTLE_S)
            batch, jobs = await asyncio.to_thread(self._plan_promoted, ids)
            await self._search(jobs)
            await self._daemon.write(lambda journal: journal.promotions.remove(batch))

    def _promoted(self) -> list[str]:
        """The ids that wait for their look-back, but for those that have yet to arrive in the deep index."""
        with Journal(self._data_dir, create=False) as journal:
            ids = journal.promotions.waiting()
        arriving = sparse_among(self._index.snapshot(), ids)
        return [id for id in ids if id not in arriving]

    async def _newest_spot(self) -> int:
        """The newest spot's number in the catalogue, or -1 if there is none."""
        if self._index.generation() != self._generation:
            snapshot = await asyncio.to_thread(self._index.snapshot)
            numbers = await asyncio.to_thread(snapshot.search, kind="spot")
            self._generation, self._newest = snapshot.generation, max(numbers, default=-1)
        return self._newest

    async def _round(self, newest: int) -> bool:
        """Search what is due, and return whether another round may find more, as in air that was too fresh."""
        jobs = await asyncio.to_thread(self._plan, newest)
        searched = await self._search(jobs, newest)
        return searched or await self._newest_spot() != newest

    async def _search(self, jobs: list[Job], newest: int | None = None) -> bool:
        """Do the jobs from the last on, until the `newest` spot is another. Returns whether any air was searched."""
        if not jobs:
            return False
        log.info("look-back started", hours=_hours(Interval(job.start, job.end) for job in jobs))
        searched: list[Interval] = []
        plays: list[str] = []

        async def work() -> None:
            while (
                newest in (await self._newest_spot(), None) and jobs
            ):  # A newer spot starts from the latest air again.
                if _is_strained(self._daemon):
                    await asyncio.sleep(_POLL_S)
                    continue
                job = jobs.pop()
                try:
                    findings = await self._air_store.search_in_background(job, self._processes)
                except Exception as error:  # One bad file must not keep the rest from being searched.
                    log.error("cannot search some recorded air", stream=job.stream, cause=error)
                    continue
                entering = partial(enter, findings=findings, catalogue=await asyncio.to_thread(self._index.snapshot))
                plays.extend(play.id for play in await self._daemon.write(entering))
                searched.extend(Interval(found.searched.start, found.searched.end) for found in findings)

        searches = [
            asyncio.create_task(work())
            for _ in range(min(len(jobs), max(1, cores() // 2, 2 * len(self._daemon.nodes()))))
        ]
        try:
            await asyncio.gather(*searches)
        finally:
            for search in searches:
                search.cancel()
        log.info("look-back ended", hours=_hours(searched), plays=len(set(plays)))
        return bool(searched)

    def _plan(self, newest: int) -> list[Job]:
        """The jobs that are due, with those of the latest air at the end."""
        with Journal(self._data_dir, create=False) as journal:
            jobs = [job for name, held in self._held(journal).items() for job in plan(journal, name, held, newest)]
        return sorted(jobs, key=lambda job: job.end)

    def _plan_promoted(self, ids: list[str]) -> tuple[list[str], list[Job]]:
        """The first batch of these references, and its jobs in the same order."""
        with Journal(self._data_dir, create=False) as journal:
            batch, jobs = next(look_backs(journal, self._index.snapshot(), ids, self._held(journal)))
        return batch, sorted(jobs, key=lambda job: job.end)

    def _held(self, journal: Journal) -> dict[str, list[Interval]]:
        until = time.time() - FRESH_S
        return {stream: within(self._air_store.spans(stream), 0, until) for stream in journal.streams.zones()}


async def _repeat(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception as error:  # Whatever happens to a look-back, monitoring goes on.
            log.error("cannot search the recorded air; trying again later", cause=error)
            await asyncio.sleep(_RETRY_S / 10)
        await asyncio.sleep(_POLL_S)


async def keep_comparing(daemon: RunningDaemon) -> None:
    """Compare new air in a process of low priority, and not at all while live monitoring is strained.

    Most rounds read only the last hours' words. Where a round takes long, the rounds come more seldom.
    """
    processes, throttle, every_s = Jobs(), Throttle(), daemon.config.archive.discover_every_s
    wait_s, all_compared_at, joined_at = every_s, -inf, -inf
    nodes: set[str] = set()
    try:
        while True:
            await asyncio.sleep(wait_s)
            if _is_strained(daemon):
                wait_s = _POLL_S
                continue
            began, up = time.monotonic(), _nodes_up(daemon)
            joined_at, nodes = began if up - nodes else joined_at, up
            lately = began - all_compared_at < ALL_AIR_EVERY_S - every_s / 2
            recent_only = lately and all_compared_at > joined_at + _JOINING_S
            try:
                behind = await processes.run(partial(_compare, daemon.config, daemon.air, recent_only))
                if not (recent_only or behind):
                    all_compared_at = began
            except Exception as error:  # Whatever happens to discovery, monitoring goes on.
                behind = False
                if throttle.allows():
                    log.error("cannot compare the recorded air; trying again later", cause=error)
            spent_s = time.monotonic() - began
            wait_s = _POLL_S if behind else max(every_s - spent_s, spent_s)
    finally:
        processes.close()


def _compare(config: Config, air: AirStore, recent_only: bool) -> bool:
    from monitor.discovery.rounds import catch_up  # Only the process that compares needs numba.

    return catch_up(config, air, most_s=config.archive.discover_every_s, recent_only=recent_only)


def _nodes_up(daemon: RunningDaemon) -> set[str]:
    return {node.name for node in daemon.nodes() if node.up}


def _is_strained(daemon: RunningDaemon) -> bool:
    busy = any(worker.load > STRAINED_LOAD for worker in daemon.workers())
    lags_s = [stream.lag_s or 0 for stream in daemon.streams() if stream.state in ("up", "silent")]
    return busy or min(lags_s, default=0) > _STRAINED_LAG_S


def _hours(spans: Iterable[Interval]) -> float:
    return round(seconds(spans) / 3600, 2)
