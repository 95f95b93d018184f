"""What a node can be asked about its recorded air, and how it answers."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

import msgspec

from monitor.archive import Archive
from monitor.base.jobs import Jobs
from monitor.base.processes import cores
from monitor.cluster import protocol
from monitor.cluster.link import until
from monitor.cluster.node_workers import NodeWorkers
from monitor.pipeline.air_questions import FindQuestion, LabelQuestion, MatchQuestion, T, WordsQuestion
from monitor.pipeline.air_store import STRAINED_LOAD, LocalAir
from monitor.pipeline.look_back import Findings, Job, NewReferences
from monitor.pipeline.promotion import sparse_among
from store.errors import AirtallyError
from store.index import Index

_CATALOGUE_WAIT_S = 30.0
_PART_WAIT_S = 60.0


class HoursQuestion(msgspec.Struct, tag="Hours"):
    """The hours held of each stream."""


class InventoryQuestion(msgspec.Struct, tag="Inventory"):
    """The spans held of each stream."""


class HeldQuestion(msgspec.Struct, tag="Held"):
    """The spans held of a stretch of time."""

    stream: str
    start: float
    end: float


class ExportQuestion(HeldQuestion, tag="Export"):
    """The audio of a stretch of time, as excerpts of air files."""


class SearchQuestion(msgspec.Struct, tag="Search"):
    """Run a look-back over the air that the node holds."""

    job: Job
    next_number: int
    """The number that the hub's catalogue will give its next reference. The node must have all below it."""
    new: NewReferences | None = None
    """The hub makes this, since a node has no copies of the references' audio."""


class PartQuestion(msgspec.Struct, tag="Part"):
    """A part of a question that is too long for one message. The answer to the last part is that to the question."""

    id: str
    content: bytes
    last: bool


Question = (
    HoursQuestion
    | InventoryQuestion
    | HeldQuestion
    | ExportQuestion
    | SearchQuestion
    | WordsQuestion
    | MatchQuestion
    | FindQuestion
    | LabelQuestion
    | PartQuestion
)


class Answers:
    def __init__(self, workers: NodeWorkers) -> None:
        self._workers = workers
        self._data = workers.config.data
        self._processes = Jobs()
        self._turns = asyncio.Semaphore(max(1, cores() // 2))
        self._parts: dict[str, tuple[float, list[bytes]]] = {}
        """By the id of a question: when its latest part came, and its parts so far."""

    def close(self) -> None:
        self._processes.close()

    async def answer(self, question: Question) -> object:
        if isinstance(question, PartQuestion):
            return await self._collect(question)
        if isinstance(question, SearchQuestion):
            return await self._search(question)
        if isinstance(question, WordsQuestion | MatchQuestion | FindQuestion | LabelQuestion):
            return await self._in_turn(partial(question.answer, self._data, self._workers.config.threshold))
        return await asyncio.to_thread(self._read, question)

    async def _collect(self, part: PartQuestion) -> object:
        now = time.monotonic()
        parts = [*self._parts.pop(part.id, (now, []))[1], part.content]
        self._parts = {id: known for id, known in self._parts.items() if now - known[0] < _PART_WAIT_S}
        if not part.last:
            self._parts[part.id] = now, parts
            return None
        return await self.answer(await asyncio.to_thread(protocol.decode, b"".join(parts), Question))

    def _read(self, question: HoursQuestion | InventoryQuestion | HeldQuestion) -> object:
        archive = Archive(self._data)
        match question:
            case HoursQuestion():
                return {stream: archive.hours_held(stream) for stream in archive.streams()}
            case InventoryQuestion():
                return {stream: archive.rolling_spans(stream) for stream in archive.streams()}
            case ExportQuestion(stream, start, end):
                return list(archive.export(stream, start, end))
            case HeldQuestion(stream, start, end):
                return archive.spans(stream, start, end)

    async def _search(self, question: SearchQuestion) -> list[Findings]:
        job, index = question.job, Index(self._data)
        if not await asyncio.to_thread(Archive(self._data).holds, job.stream, job.start, job.end):
            return []

        def is_current() -> bool:
            snapshot = index.snapshot()
            return snapshot.searched_below >= question.next_number and not sparse_among(snapshot, job.promoted)

        await until(is_current, _CATALOGUE_WAIT_S)
        if not is_current():
            raise AirtallyError("it does not have the newest references yet; is the hub running?")
        here = LocalAir(self._data, self._workers.config.threshold)
        return await self._in_turn(partial(here.search_for, job, question.new))

    async def _in_turn(self, work: Callable[[], T]) -> T:
        async with self._turns:
            await until(lambda: self._workers.load() < STRAINED_LOAD)
            return await self._processes.run(work)
