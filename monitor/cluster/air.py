"""The nodes' recorded air, as any process on the hub's machine reaches it."""

import asyncio
import contextlib
import math
import secrets
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from nats.aio.client import Client

from monitor.archive import Archive, NotHeldError
from monitor.archive.archive import RUN_UP_S, check_clip_length
from monitor.base.jobs import Jobs
from monitor.cluster.calls import call
from monitor.cluster.link import FAILURES, Link
from monitor.cluster.protocol import AIR_SUBJECT, MOST_BYTES, Timing, encode
from monitor.cluster.questions import (
    ExportQuestion,
    HeldQuestion,
    HoursQuestion,
    InventoryQuestion,
    PartQuestion,
    Question,
    SearchQuestion,
)
from monitor.cluster.roster import live_nodes
from monitor.config.cluster import ClusterConfig
from monitor.pipeline.air_questions import AirQuestion
from monitor.pipeline.air_store import LocalAir
from monitor.pipeline.look_back import Findings, Job, NewReferences
from store.errors import AirtallyError
from store.index import Index
from store.intervals import Interval, gaps, merged, within

T = TypeVar("T")

_EXPORT_S = 120.0  # Even of lossless audio, NATS can buffer this much for a slow reader.
_BRIEF_WAIT_S = 5.0  # A page or a scrape waits no longer for a node.
_CACHED_S = 5.0
_PART_BYTES = MOST_BYTES // 2

_cached: dict[object, tuple[float, Any]] = {}


async def ask(client: Client, node: tuple[str, str], question: Question, kind: Any) -> Any:
    """`node` is its id and its name."""
    subject, content, id = f"{AIR_SUBJECT}.{node[0]}", await asyncio.to_thread(encode, question), secrets.token_hex(8)
    try:
        if len(content) <= _PART_BYTES:
            return await call(client, subject, question, kind)
        *others, last = (content[start : start + _PART_BYTES] for start in range(0, len(content), _PART_BYTES))
        for part in others:
            await call(client, subject, PartQuestion(id, part, last=False), None)
        return await call(client, subject, PartQuestion(id, last, last=True), kind)
    except AirtallyError as error:
        raise AirtallyError(f"node {node[1]}: {error}") from None


async def fetch(client: Client, nodes: Mapping[str, str], data: Path, stream: str, start: float, end: float) -> None:
    """Keep a stretch of air in a data folder, asking one node after another for what it still lacks.

    That a node did not answer is raised only if some of the air is lacking in the end.
    """
    failure: AirtallyError | None = None
    for node in nodes.items():
        if not (lacking := await asyncio.to_thread(lacking_in, data, stream, start, end)):
            return
        try:
            for gap in lacking:
                for low, high in await ask(client, node, HeldQuestion(stream, *gap), list[Interval]):
                    for step in range(math.ceil((high - low) / _EXPORT_S)):
                        part = ExportQuestion(stream, low + step * _EXPORT_S, min(high, low + (step + 1) * _EXPORT_S))
                        for excerpt in await ask(client, node, part, list[bytes]):
                            await asyncio.to_thread(Archive(data).keep, excerpt)
        except AirtallyError as error:
            failure = error
    lacking = await asyncio.to_thread(lacking_in, data, stream, start, end)
    if failure and lacking:
        raise failure


def lacking_in(data: Path, stream: str, start: float, end: float) -> list[Interval]:
    return gaps(Archive(data).spans(stream, start, end), start, end)


@dataclass(frozen=True, slots=True)
class ClusterAir:
    """An `AirStore`. The hub itself holds the clips of spots, and the air that `scan --record` imported."""

    data_dir: Path
    config: ClusterConfig
    threshold: float

    @property
    def _on_hub(self) -> LocalAir:
        return LocalAir(self.data_dir, self.threshold)

    def spans(self, stream: str) -> list[Interval]:
        """The spans of all streams are fetched at once, and cached for the next few calls."""
        return merged([*self._on_hub.spans(stream), *self._cached_answer("spans", self._inventory).get(stream, ())])

    def search(self, job: Job) -> list[Findings]:
        here = self._on_hub.search(job) if self._is_on_hub(job) else []
        return here + asyncio.run(self._search_nodes(job, self._on_hub.new_references(job)))

    async def search_in_background(self, job: Job, processes: Jobs) -> list[Findings]:
        on_hub = await asyncio.to_thread(self._is_on_hub, job)
        here = await self._on_hub.search_in_background(job, processes) if on_hub else []
        return here + await self._search_nodes(job, await processes.run(partial(self._on_hub.new_references, job)))

    def ask(self, question: AirQuestion[T]) -> list[T]:
        answers = asyncio.run(self._ask_all(cast(Question, question), question.answer_type))
        return [*self._on_hub.ask(question), *(item for answer in answers for item in answer)]

    def _is_on_hub(self, job: Job) -> bool:
        return bool(within(self._on_hub.spans(job.stream), job.start, job.end))

    async def _search_nodes(self, job: Job, new: NewReferences | None) -> list[Findings]:
        """Each node searches what it holds. The question can be large, so one that holds nothing is not sent it."""
        question, findings = SearchQuestion(job, Index(self.data_dir).snapshot().next_number, new), []
        async with self._link().connection() as client:
            for node in (await self._nodes(client)).items():
                if await ask(client, node, HeldQuestion(job.stream, job.start, job.end), list[Interval]):
                    findings += await ask(client, node, question, list[Findings])
        return findings

    def held(self, stream: str, start: float, end: float) -> list[Interval]:
        here = Archive(self.data_dir).spans(stream, start, end)
        answers = (
            asyncio.run(self._ask_briefly(HeldQuestion(stream, start, end), list[Interval]))
            if gaps(here, start, end)
            else []
        )
        return merged([*here, *(span for spans in answers for span in spans)])

    def hours(self, streams: Iterable[str]) -> dict[str, float]:
        streams = list(streams)
        total = defaultdict(float, self._on_hub.hours(streams))
        for hours in self._cached_answer("hours", lambda: self._ask_briefly(HoursQuestion(), dict[str, float])):
            for stream, held in hours.items():
                total[stream] += held
        return {stream: total[stream] for stream in streams}

    @contextlib.contextmanager
    def gathered(self, stream: str, start: float, end: float) -> Iterator[Path]:
        """What is fetched for this is not kept, where it would crowd out the clips of spots."""
        check_clip_length(start, end)
        if not lacking_in(self.data_dir, stream, start, end):
            yield self.data_dir
            return
        with tempfile.TemporaryDirectory() as name:
            folder, start = Path(name), start - RUN_UP_S
            for excerpt in Archive(self.data_dir).export(stream, start, end):
                Archive(folder).keep(excerpt)
            asyncio.run(self._fetch(folder, stream, start, end))
            if not Archive(folder).holds(stream, start, end):
                raise NotHeldError(f"that air of {stream} is not held by any node that is running")
            yield folder

    async def _fetch(self, folder: Path, stream: str, start: float, end: float) -> None:
        async with self._link().connection() as client:
            await fetch(client, await self._nodes(client), folder, stream, start, end)

    async def _inventory(self) -> dict[str, list[Interval]]:
        everything: dict[str, list[Interval]] = defaultdict(list)
        for inventory in await self._ask_all(InventoryQuestion(), dict[str, list[Interval]]):
            for stream, spans in inventory.items():
                everything[stream] += spans
        return everything

    async def _ask_all(self, question: Question, kind: Any) -> list[Any]:
        async with self._link().connection() as client:
            asking = [ask(client, node, question, kind) for node in (await self._nodes(client)).items()]
            answers = await asyncio.gather(*asking, return_exceptions=True)  # None may outlive the connection.
        for answer in answers:
            if isinstance(answer, BaseException):
                raise answer
        return answers

    async def _ask_briefly(self, question: Question, kind: Any) -> list[Any]:
        """Ask all nodes, and give the answers that arrive within a few seconds."""
        answers = []

        async def note(client: Client, node: tuple[str, str]) -> None:
            with contextlib.suppress(AirtallyError):
                answers.append(await ask(client, node, question, kind))

        with contextlib.suppress(*FAILURES):
            async with asyncio.timeout(_BRIEF_WAIT_S), self._link().connection() as client:
                await asyncio.gather(*(note(client, node) for node in (await self._nodes(client)).items()))
        return answers

    def _link(self) -> Link:
        return Link(self.config, "airtally")

    async def _nodes(self, client: Client) -> dict[str, str]:
        return await live_nodes(client, Timing(self.config.lease_s))

    def _cached_answer(self, what: str, learn: Callable[[], Coroutine[Any, Any, T]]) -> T:
        key = what, self.config
        if key not in _cached or time.monotonic() - _cached[key][0] > _CACHED_S:
            answer = asyncio.run(learn())
            _cached[key] = time.monotonic(), answer
        known: T = _cached[key][1]
        return known
