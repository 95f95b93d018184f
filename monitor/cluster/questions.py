"""What a node can be asked about its recorded air, and how it answers."""

import asyncio

import msgspec

from monitor.archive import Archive
from monitor.archive.holder import STRAINED_LOAD, ThisMachine
from monitor.archive.look_back import Findings, Job
from monitor.cluster.crew import Crew
from monitor.cluster.link import until
from monitor.parallel import cores
from monitor.web.jobs import Jobs
from store.errors import AirtallyError
from store.index import Index

_CATALOGUE_WAIT_S = 30.0


class Hours(msgspec.Struct, tag=True):
    """The hours held of each stream."""


class Inventory(msgspec.Struct, tag=True):
    """The spans held of each stream."""


class Held(msgspec.Struct, tag=True):
    """The spans held of a stretch of time."""

    stream: str
    start: float
    end: float


class Export(Held):
    """Its excerpts."""


class Search(msgspec.Struct, tag=True):
    """What a look-back finds."""

    job: Job
    next_number: int
    """Of the hub's catalogue."""


Question = Hours | Inventory | Held | Export | Search


class Answers:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._data = crew.config.data
        self._processes = Jobs()
        self._turns = asyncio.Semaphore(max(1, cores() // 2))

    def close(self) -> None:
        self._processes.close()

    async def answer(self, question: Question) -> object:
        if isinstance(question, Search):
            return await self._search(question)
        return await asyncio.to_thread(self._read, question)

    def _read(self, question: Hours | Inventory | Held) -> object:
        archive = Archive(self._data)
        match question:
            case Hours():
                return {stream: archive.hours_held(stream) for stream in archive.streams()}
            case Inventory():
                return {stream: archive.rolling_spans(stream) for stream in archive.streams()}
            case Export(stream, start, end):
                return list(archive.export(stream, start, end))
            case Held(stream, start, end):
                return archive.spans(stream, start, end)

    async def _search(self, question: Search) -> list[Findings]:
        job, index = question.job, Index(self._data)
        if not await asyncio.to_thread(Archive(self._data).holds, job.stream, job.start, job.end):
            return []
        await until(lambda: index.snapshot().next_number >= question.next_number, _CATALOGUE_WAIT_S)
        if index.snapshot().next_number < question.next_number:
            raise AirtallyError("it does not have the newest references yet; is the hub running?")
        async with self._turns:
            await until(lambda: self._crew.load() < STRAINED_LOAD)
            here = ThisMachine(self._data, self._crew.config.threshold)
            return await here.search_in_background(job, self._processes)
