"""Bringing spots' clips and the air on hold to the hub, where they outlive the nodes and their rolling air."""

import asyncio
import contextlib
import math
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
from store.journal.holds import Hold
from store.journal.streams import Retention

log = structlog.get_logger()

_RECORDED_S = CLIP_MARGIN_S + 3  # By then the air after the spot is on the node's disk.
_EVENTS_AT_ONCE = 5000
_SPOTS_AT_ONCE = 8
_RETRY_S = 60.0
_HOLD_PIECE_S = 600
"""A hold is fetched in pieces, so that a long one neither delays the clips nor waits for its own end."""
_HOLD_PIECES_A_ROUND = 16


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
    on_hold: dict[str, _Wanted] = {}
    """The pieces of the holds in force that the hub still lacks, by the hold's key and their own number."""
    holds: frozenset[str] = frozenset()
    """The holds that have been divided into pieces."""


class Collector:
    """A clip that is not whole stays wanted for as long as a node could come back with the rest."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._file = config.data / "clips-wanted.json"
        self._progress = _Progress()
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._progress = msgspec.json.decode(self._file.read_bytes(), type=_Progress)

    async def collect(self, client: Client, live: Callable[[], list[NodeReport]]) -> None:
        last_event, news, holds, retentions = await asyncio.to_thread(self._read_on)
        now, nodes, before = time.time(), live(), self._progress
        ids = {node.id for node in nodes}
        wanted = {
            play: spot
            for play, spot in (before.wanted | news).items()
            if spot.end > now - self._config.archive.air_days_of(retentions.get(spot.stream)) * DAY_S
        }
        on_hold = _pieces_on_hold(holds, before)
        self._progress = _Progress(last_event=last_event, wanted=wanted, on_hold=on_hold, holds=frozenset(holds))

        def due_in(among: dict[str, _Wanted]) -> list[tuple[dict[str, _Wanted], str]]:
            return [(among, key) for key, span in among.items() if span.due < now and not ids <= span.asked]

        due = [*due_in(on_hold)[:_HOLD_PIECES_A_ROUND], *due_in(wanted)]

        async def work() -> None:
            while due:
                among, key = due.pop()
                if await self._fetch(client, nodes, among[key]):
                    del among[key]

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
            log.warning("cannot fetch recorded air; trying again later", stream=spot.stream, cause=error)
            spot.due = time.time() + _RETRY_S
            return False

    def _read_on(self) -> tuple[int, dict[str, _Wanted], dict[str, Hold], dict[str, Retention]]:
        """The number of the last event that was read, the spots of those before it, the holds, and the retentions."""
        with Journal(self._config.data) as journal:
            after = min(self._progress.last_event, journal.events.last_number())  # The journal may have been restored.
            events, spots = journal.events.after(after, _EVENTS_AT_ONCE), {}
            retentions = journal.streams.retentions()
            for event in events:
                billed = event.kind == "spot" and event.type in ("play.ended", "play.amended")
                if (
                    billed
                    and self._config.archive.clip_days_of(retentions.get(event.stream))
                    and (play := journal.plays.get(event.subject))
                    and play.status == "final"
                ):
                    spots[play.id] = _Wanted(play.stream, play.start, play.end, event.at + _RECORDED_S)
            # A journal that was restored gives its numbers again, so the key also has the time.
            holds = {f"{hold.number}@{hold.at}": hold for hold in journal.holds.in_force()}
        return events[-1].number if events else after, spots, holds, retentions

    def _save(self, content: bytes) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_bytes(content)
        draft.replace(self._file)


def _pieces_on_hold(holds: dict[str, Hold], before: _Progress) -> dict[str, _Wanted]:
    """The pieces that were still wanted of the holds in force, and all those of the holds that are new."""
    pieces = {key: piece for key, piece in before.on_hold.items() if key.partition("/")[0] in holds}
    for key in holds.keys() - before.holds:
        hold = holds[key]
        for number in range(math.ceil((hold.end - hold.start) / _HOLD_PIECE_S)):
            start = hold.start + number * _HOLD_PIECE_S
            end = min(hold.end, start + _HOLD_PIECE_S)
            pieces[f"{key}/{number}"] = _Wanted(hold.stream, start, end, end + _RECORDED_S)
    return pieces
