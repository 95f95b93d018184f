"""Entering the workers' messages in the journal: in batches, in order, and again until the disk takes them."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from functools import partial

import structlog

from monitor.base.logs import Throttle
from monitor.ledger import AirLog, Ledger
from monitor.pipeline.messages import (
    Connected,
    Down,
    Heard,
    ImpairmentJudged,
    Labelled,
    Message,
    Sighted,
    SilenceChanged,
    Titled,
)
from monitor.runtime.journal_thread import JournalThread
from monitor.runtime.message_buffer import MessageBuffer
from store.journal import Journal, JournalError
from store.journal.database import StatementError
from store.journal.records import Fault

log = structlog.get_logger()

UNSTORABLE = "a play could not be stored; see the log"

_BEAT_S = 1.0


class Intake:
    """Writes what is submitted, and calls `written` after each batch. `trouble` says why it cannot, if it cannot."""

    def __init__(self, journal_thread: JournalThread, written: Callable[[], None]) -> None:
        self._journal_thread = journal_thread
        self._written = written
        self._backlog = MessageBuffer()
        self._urgent = asyncio.Event()
        self._closing = False
        self._throttle = Throttle()
        self.trouble: str | None = None

    def submit(self, messages: Iterable[Message]) -> None:
        self._backlog.extend(messages)
        self._urgent.set()

    def close(self) -> None:
        """`run` returns after one more batch."""
        self._closing = True
        self._urgent.set()

    async def run(self) -> None:
        while True:
            self._urgent.clear()
            last = self._closing
            await self._write()
            if last:
                return
            if self.trouble:
                await asyncio.sleep(_BEAT_S)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0 if self.trouble else _BEAT_S):
                    await self._urgent.wait()

    async def _write(self) -> None:
        batch, self._backlog = self._backlog, MessageBuffer()
        try:
            await self._journal_thread.call(partial(enter, messages=batch))
        except JournalError as error:
            batch.extend(self._backlog)
            self._backlog = batch
            if self._throttle.allows():
                log.critical("cannot write the journal; plays are held in memory until it works again", cause=error)
            self.trouble = f"cannot write {error}"
            return
        if self.trouble:
            log.warning("the journal can be written again")
            self.trouble = None
            self._throttle.reset()
        self._written()


def enter(journal: Journal, messages: Iterable[Message]) -> None:
    """Store messages in one transaction. This also ends the plays that have waited long enough for news."""
    ledger, air_log = Ledger(journal), AirLog(journal)
    with journal.transaction():
        refused = [m for m in messages if not _attempt(journal, partial(_enter_one, ledger, air_log, m), m)]
        for message in refused:
            if isinstance(message, Sighted):
                _attempt(journal, partial(_mark_as_outage, journal, message), "an outage")
        _attempt(journal, ledger.settle, "settling")


def _enter_one(ledger: Ledger, air_log: AirLog, message: Message) -> None:
    match message:
        case Heard(stream, start, end, below):
            air_log.heard(stream, start, end, below)
        case Sighted(_, run, sightings, stopped_at):
            ledger.observe(run, sightings, stopped_at=stopped_at)
        case Connected(stream, at, greeted=True):
            air_log.connected(stream, at)
        case Down(stream, cause, announce):
            air_log.down(stream, cause, announce=announce)
        case SilenceChanged(stream, at, silent):
            (air_log.silence_started if silent else air_log.silence_ended)(stream, at)
        case ImpairmentJudged(stream, impairment, at, cause):
            air_log.impairment(stream, impairment, at, cause)
        case Labelled(stream, stretches):
            air_log.labelled(stream, stretches)
        case Titled(stream, at, title):
            air_log.title(stream, at, title)


def _mark_as_outage(journal: Journal, message: Sighted) -> None:
    """Air whose play was left out must not count as monitored, or a report would say that the spot never aired."""
    for sighting in message.sightings:
        if sighting.start_s < sighting.end_s:
            journal.air.remove_monitored(message.stream, sighting.start_s, sighting.end_s)
            journal.air.save_fault(message.stream, Fault(sighting.start_s, sighting.end_s, UNSTORABLE, announced=False))


def _attempt(journal: Journal, change: Callable[[], object], what: object) -> bool:
    """Whether the change was made. One that can never be is left out, since retrying it would block every stream."""
    journal.database.execute("SAVEPOINT one")
    made = True
    try:
        change()
    except Exception as error:
        if isinstance(error, JournalError) and not isinstance(error, StatementError):
            raise
        journal.database.execute("ROLLBACK TO one")
        log.exception("internal error; this was left out of the journal", what=what)
        made = False
    journal.database.execute("RELEASE one")
    return made
