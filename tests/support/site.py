"""The real HTTP server on a real data folder, in a thread. Its streams' states and their air are the test's to set."""

import asyncio
import secrets
import threading
import time
from concurrent.futures import Future

import requests

from monitor.catalogue import Catalogue
from monitor.config import Config
from monitor.config.http import Http
from monitor.daemon.air_store import air_store_of
from monitor.ledger import Ledger, Run
from monitor.runtime.journal_thread import JournalThread
from monitor.runtime.status import StreamStatus
from monitor.web.server import serve
from monitor.web.token import load_token
from store.journal import Journal
from tests.support.journal import sighting


class Site:
    """`zones` are the streams' time zones by name, and `settings` the config's other sections."""

    def __init__(self, data, zones, **settings):
        self.config = Config(data=data, **{"http": Http(listen="127.0.0.1:0"), **settings})
        self.catalogue = Catalogue(data)
        self.journal = Journal(data)
        """The test's own connection."""
        with self.journal.transaction():
            for name, zone in zones.items():
                self.journal.streams.declare(name, zone)
        self.statuses = {name: StreamStatus(name, "up", time.time(), -18.0, 0.5) for name in zones}
        self.worker_statuses, self.node_statuses, self.trouble = [], [], []
        self.config_problem = None

    def streams(self):
        return list(self.statuses.values())

    def workers(self):
        return self.worker_statuses

    def nodes(self):
        return self.node_statuses

    @property
    def air(self):
        return air_store_of(self.config)

    def troubles(self):
        return self.trouble

    async def apply_streams(self):
        """It listens to nothing, so an added stream is only ever connecting."""
        for row in await self.write(lambda journal: journal.added_streams.all()):
            self.statuses.setdefault(row.name, StreamStatus(row.name, "connecting", time.time()))

    async def write(self, change):
        return await self._journal_thread.call(change)

    def __enter__(self):
        started, self._stop = Future(), Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        self.url = started.result(60)
        self.token = load_token(self.config).reveal()
        return self

    def __exit__(self, *_):
        self._stop.set_result(None)
        self._thread.join(60)
        self.journal.close()

    async def _serve(self, started):
        try:
            with Journal(self.config.data) as journal, JournalThread(journal) as self._journal_thread:
                async with serve(self) as url:
                    started.set_result(url)
                    await asyncio.wrap_future(self._stop)
        except Exception as error:
            started.set_exception(error)

    def ask(self, method, path, headers=None, **options):
        """With the token, unless other `headers` are given."""
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, timeout=200, **options)

    def add_token(self, role, **scope):
        """The headers that bear a new token, which is named for its role and its place among the tokens."""
        name = f"{role} {len(self.get('/api/v1/tokens')['items']) + 1}"
        answer = self.ask("POST", "/api/v1/tokens", json={"name": name, "role": role, **scope})
        assert answer.status_code == 201, answer.text
        return {"Authorization": f"Bearer {answer.json()['token']}"}

    def get(self, path, **parameters):
        answer = self.ask("GET", path, params=parameters)
        assert answer.status_code == 200, answer.text
        is_json = answer.headers["Content-Type"].partition(";")[0] == "application/json"
        return answer.json() if is_json else answer.text

    def broadcast(self, stream, reference, start, seconds=None, *, ended=True):
        """Put a play on record, as the daemon would, and return its id."""
        reference = self.catalogue.get(reference) if isinstance(reference, str) else reference
        run, states = Run(secrets.token_hex(6), stream, start - 60), ["started", "ended"] if ended else ["started"]
        sightings = [sighting(reference, start, seconds and start + seconds, state=state) for state in states]
        Ledger(self.journal).observe(run, sightings)
        return next(play.id for play in self.journal.plays.overlapping(stream, start, start + 1) if play.run == run.id)
