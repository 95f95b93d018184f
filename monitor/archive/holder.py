"""Whoever has the recorded air, as a look-back sees it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from monitor.archive.archive import Archive
from monitor.archive.look_back import Findings, Job
from monitor.archive.spans import Span
from monitor.config import Config


class Holder(Protocol):
    """It can be pickled. Its methods block, and raise `AirtallyError` or `OSError`."""

    def spans(self, stream: str) -> list[Span]:
        """The air that can be searched, merged and in order."""

    def search(self, job: Job) -> list[Findings]:
        """Takes seconds of a core."""


@dataclass(frozen=True, slots=True)
class ThisMachine:
    data_dir: Path
    threshold: float

    def spans(self, stream: str) -> list[Span]:
        return Archive(self.data_dir).rolling_spans(stream)

    def search(self, job: Job) -> list[Findings]:
        from monitor.archive.search import search  # Only the process that searches needs numba and FFmpeg.

        return search(self.data_dir, self.threshold, job)


def holder_of(config: Config) -> Holder:
    return ThisMachine(config.data, config.threshold)
