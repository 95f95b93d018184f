"""Reading and searching the recorded air, wherever it lies: on this machine, or on the nodes of a cluster."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from monitor.archive.archive import Archive
from monitor.base.jobs import Jobs
from monitor.pipeline.air_questions import AirQuestion, T
from monitor.pipeline.look_back import Findings, Job, NewReferences
from store.intervals import Interval

STRAINED_LOAD = 0.8
"""A look-back waits while workers use more of their cores than this."""


class AirStore(Protocol):
    """The recorded air of all streams. It can be pickled. Its methods block, and raise `AirtallyError` or `OSError`."""

    def spans(self, stream: str) -> list[Interval]:
        """The air that can be searched, merged and in order."""

    def search(self, job: Job) -> list[Findings]:
        """Search a job's air for new references, which takes a core for some seconds."""

    async def search_in_background(self, job: Job, processes: Jobs) -> list[Findings]:
        """Search as `search` does, in another process, so that an event loop can wait for it."""

    def ask(self, question: AirQuestion[T]) -> list[T]:
        """The answers of all machines that hold air, in one list."""

    def held(self, stream: str, start: float, end: float) -> list[Interval]:
        """What can be heard of a stretch of time, clips included."""

    def hours(self, streams: Iterable[str]) -> dict[str, float]:
        """The hours of rolling air that are held of each stream."""

    def gathered(self, stream: str, start: float, end: float) -> AbstractContextManager[Path]:
        """A data folder on this machine that has all that is held of a stretch of time."""


@dataclass(frozen=True, slots=True)
class LocalAir:
    data_dir: Path
    threshold: float

    def spans(self, stream: str) -> list[Interval]:
        return Archive(self.data_dir).rolling_spans(stream)

    def search(self, job: Job) -> list[Findings]:
        return self.search_for(job, self.new_references(job))

    def new_references(self, job: Job) -> NewReferences | None:
        from monitor.pipeline.new_references import new_references  # Only the process that searches needs numba.

        return new_references(self.data_dir, job)

    def search_for(self, job: Job, new: NewReferences | None) -> list[Findings]:
        from monitor.pipeline.recorded import search

        return search(self.data_dir, self.threshold, job, new)

    def ask(self, question: AirQuestion[T]) -> list[T]:
        return question.answer(self.data_dir, self.threshold)

    async def search_in_background(self, job: Job, processes: Jobs) -> list[Findings]:
        return await processes.run(partial(self.search, job))

    def held(self, stream: str, start: float, end: float) -> list[Interval]:
        return Archive(self.data_dir).spans(stream, start, end)

    def hours(self, streams: Iterable[str]) -> dict[str, float]:
        archive = Archive(self.data_dir)
        return {stream: archive.hours_held(stream) for stream in streams}

    def gathered(self, stream: str, start: float, end: float) -> AbstractContextManager[Path]:
        return nullcontext(self.data_dir)
