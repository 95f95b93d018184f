"""What a node can be asked about its recorded air, and how it answers."""

import asyncio

import msgspec

from monitor.archive import Archive
from monitor.base.jobs import Jobs
from monitor.base.processes import cores
from monitor.cluster.link import until
from monitor.cluster.node_workers import NodeWorkers
from monitor.pipeline.air_store import STRAINED_LOAD, LocalAir
from monitor.pipeline.look_back import Findings, Job
from store.errors import AirtallyError
from store.index import Index

_CATALOGUE_WAIT_S = 30.0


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


Question = HoursQuestion | InventoryQuestion | HeldQuestion | ExportQuestion | SearchQuestion


class Answers:
    def __init__(self, workers: NodeWorkers) -> None:
        self._workers = workers
        self._data = workers.config.data
        self._processes = Jobs()
        self._turns = asyncio.Semaphore(max(1, cores() // 2))

    def close(self) -> None:
        self._processes.close()

    async def answer(self, question: Question) -> object:
        if isinstance(question, SearchQuestion):
            return await self._search(question)
        return await asyncio.to_thread(self._read, question)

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
        await until(lambda: index.snapshot().next_number >= question.next_number, _CATALOGUE_WAIT_S)
        if index.snapshot().next_number < question.next_number:
            raise AirtallyError("it does not have the newest references yet; is the hub running?")
        async with self._turns:
            await until(lambda: self._workers.load() < STRAINED_LOAD)
            here = LocalAir(self._data, self._workers.config.threshold)
            return await here.search_in_background(job, self._processes)
