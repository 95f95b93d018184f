"""What handlers work with, for as long as the server runs."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from aiohttp import web

from monitor.base.jobs import Jobs
from monitor.catalogue import Catalogue
from monitor.pipeline.air_store import AirStore
from monitor.runtime.status import RunningDaemon
from monitor.web.feed import EventFeed
from monitor.web.readers import Readers
from monitor.web.scratch import Scratch
from store.journal import Journal
from store.journal.scope import EVERYTHING, Scope
from store.journal.scoped import within

_MOST_UPLOADS = 4


@dataclass(frozen=True, slots=True)
class DataFolder:
    """What a job in another process needs to read on a visitor's behalf."""

    path: Path
    scope: Scope = EVERYTHING

    def journal(self) -> Journal:
        return within(Journal(self.path), self.scope)


class Backend:
    def __init__(self, daemon: RunningDaemon) -> None:
        self.daemon = daemon
        self.data_dir = daemon.config.data
        self.data = DataFolder(self.data_dir)
        self.catalogue = Catalogue(self.data_dir)
        self.jobs = Jobs()
        self.scratch = Scratch(self.jobs)
        self.readers = Readers(self.data_dir, threads=2)
        self.feed = EventFeed(self.data_dir)
        self.token_reader = Readers(self.data_dir, threads=1)
        """It is apart from the others, so that a request is let in or refused at once."""
        self.uploads = asyncio.Semaphore(_MOST_UPLOADS)

    @property
    def air(self) -> AirStore:
        return self.daemon.air

    async def stop(self, _app: web.Application) -> None:
        self.feed.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.jobs.close()
        self.scratch.close()
        self.readers.close()
        self.feed.close()
        self.token_reader.close()
