"""Bringing the clip of each spot to the hub, where it outlives both the rolling air and the node that recorded it."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import msgspec
import structlog
from nats.aio.client import Client

from monitor.archive.folders import DAY_S
from monitor.archive.janitor import CLIP_MARGIN_S
from monitor.cluster.air import fetch, lacking_in
from monitor.cluster.protocol import NodeReport
from monitor.config import Config
from store.errors import AirtallyError
from store.journal import Journal

log = structlog.get_logger()

_RECORDED_S = CLIP_MARGIN_S + 3  # By then the air after the spot is on the node's disk.
_EVENTS_AT_ONCE = 5000
_SPOTS_AT_ONCE = 8
_RETRY_S = 60.0


class _Wanted(msgspec.Struct):
    stream: str
    start: float
    end: float
    due: float
    asked: frozenset[str] = frozenset()
    """The ids of the nodes that have given all that they have of it."""


class _Progress(msgspec.Struct):
    """Without its file, the journal's events are read again."""

    version: int = 1
    last_event: int = 0
    wanted: dict[str, _Wanted] = {}
    """By play."""


class Collector:
    """A clip that is not whole stays wanted for as long as a node could come back with the rest."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._file = config.data / "clips-wanted.json"
        self._progress = _Progress()
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._progress = msgspec.json.decode(self._file.read_bytes(), type=_Progress)

    async def collect(self, client: Client, live: Callable[[], list[NodeReport]]) -> None:
        last_event, news = await asyncio.to_thread(self._read_on)
        now, nodes, before = time.time(), live(), self._progress
        oldest, ids = now - self._config.archive.days * DAY_S, {node.id for node in nodes}
        wanted = {play: spot for play, spot in (before.wanted | news).items() if spot.end > oldest}
        self._progress = _Progress(last_event=last_event, wanted=wanted)
        due = [play for play, spot in wanted.items() if spot.due < now and not ids <= spot.asked]

        async def work() -> None:
            while due:
                if await self._fetch(client, nodes, wanted[play := due.pop()]):
                    del wanted[play]

        async with asyncio.TaskGroup() as tasks:
            for _ in range(_SPOTS_AT_ONCE):
                tasks.create_task(work())
        if self._progress != before:
            await asyncio.to_thread(self._save, msgspec.json.encode(self._progress))

    async def _fetch(self, client: Client, nodes: list[NodeReport], spot: _Wanted) -> bool:
        """Whether the spot is whole now, with or without its margins."""
        likeliest = sorted(nodes, key=lambda node: spot.stream not in node.leases)
        names = {node.id: node.name for node in likeliest if node.id not in spot.asked}
        data = self._config.data
        try:
            await fetch(client, names, data, spot.stream, spot.start - CLIP_MARGIN_S, spot.end + CLIP_MARGIN_S)
            spot.asked = spot.asked.union(names)
            return not await asyncio.to_thread(lacking_in, data, spot.stream, spot.start, spot.end)
        except (AirtallyError, OSError) as error:
            log.warning("cannot fetch a spot's clip; trying again later", stream=spot.stream, cause=error)
            spot.due = time.time() + _RETRY_S
            return False

    def _read_on(self) -> tuple[int, dict[str, _Wanted]]:
        """The number of the last event that was read, and the spots of those before it."""
        with Journal(self._config.data) as journal:
            after = min(self._progress.last_event, journal.events.last_number())  # The journal may have been restored.
            events, spots = journal.events.after(after, _EVENTS_AT_ONCE), {}
            for event in events:
                billed = event.kind == "spot" and event.type in ("play.ended", "play.amended")
                if billed and (play := journal.plays.get(event.subject)) and play.status == "final":
                    spots[play.id] = _Wanted(play.stream, play.start, play.end, event.at + _RECORDED_S)
        return events[-1].number if events else after, spots

    def _save(self, content: bytes) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_bytes(content)
        draft.replace(self._file)
