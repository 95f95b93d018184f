"""Showing the journal's new events in the log, and forgetting those that are long past."""

import time

import msgspec
import structlog

from monitor.runtime.journal_thread import JournalThread
from store.journal.records import RECOVERIES

log = structlog.get_logger()

_SHOWN = ("stream", "reference", "title", "start", "seconds", "cause", "reason", "id")
_KEPT_S = 30 * 86400  # How far back the API's live feed can be resumed.


class EventLog:
    def __init__(self, journal_thread: JournalThread, after: int) -> None:
        self._journal_thread = journal_thread
        self._after = after

    async def show(self) -> None:
        while events := await self._journal_thread.call(lambda journal: journal.events.after(self._after)):
            self._after = events[-1].number
            for event in events:
                data = msgspec.json.decode(event.body)["data"]
                say = log.warning if event.type in RECOVERIES else log.info
                say(event.type, **{key: data[key] for key in _SHOWN if data.get(key) is not None})

    async def prune(self) -> None:
        while await self._journal_thread.call(lambda journal: journal.events.prune(time.time() - _KEPT_S)):
            pass
