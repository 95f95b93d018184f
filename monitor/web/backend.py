"""What handlers work with, for as long as the server runs."""

import asyncio
from typing import Self

from aiohttp import web

from monitor.base.jobs import Jobs
from monitor.catalogue import Catalogue
from monitor.runtime.status import RunningDaemon
from monitor.web.readers import Readers
from monitor.web.scratch import Scratch

_MOST_FOLLOWERS = 100
_MOST_UPLOADS = 4


class Backend:
    def __init__(self, daemon: RunningDaemon) -> None:
        self.daemon = daemon
        self.data_dir = daemon.config.data
        self.catalogue = Catalogue(self.data_dir)
        self.jobs = Jobs()
        self.scratch = Scratch(self.jobs)
        self.readers = Readers(self.data_dir, threads=2)
        self.feed_reader = Readers(self.data_dir, threads=1)
        """This reader is apart from the others, so that the live feed never waits for a query."""
        self.token_reader = Readers(self.data_dir, threads=1)
        """This one is apart too, so that a request is let in or refused at once."""
        self.followers = asyncio.Semaphore(_MOST_FOLLOWERS)
        self.uploads = asyncio.Semaphore(_MOST_UPLOADS)
        self.stopping = False

    async def stop(self, _app: web.Application) -> None:
        self.stopping = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.jobs.close()
        self.scratch.close()
        self.readers.close()
        self.feed_reader.close()
        self.token_reader.close()
