"""Entering the listeners' messages in the journal: in batches, in order, and again until the disk takes them."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import structlog

from monitor.base.logs import Throttle
from monitor.ledger import AirLog, Ledger
from monitor.pipeline.messages import Connected, Down, Heard, Message, Sighted, SilenceChanged, Titled
from monitor.runtime.journal_thread import JournalThread
from monitor.runtime.message_buffer import MessageBuffer
from store.journal import Journal, JournalError

log = structlog.get_logger()

_BEAT_S = 1.0


class Intake:
    """`written` is called after each batch."""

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
    """One transaction. It also ends the plays that have waited long enough for news."""
    ledger, air_log = Ledger(journal), AirLog(journal)
    with journal.transaction():
        for message in messages:
            with _on_its_own(journal, message):
                _enter_one(ledger, air_log, message)
        with _on_its_own(journal, "settling"):
            ledger.settle()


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
        case Titled(stream, at, title):
            air_log.title(stream, at, title)


@contextlib.contextmanager
def _on_its_own(journal: Journal, what: object) -> Iterator[None]:
    """What can never be stored is left out, or retrying it would hold up every stream for ever."""
    journal.database.execute("SAVEPOINT one")
    try:
        yield
    except Exception as error:
        if isinstance(error, JournalError) and not isinstance(error.__cause__, sqlite3.IntegrityError):
            raise
        journal.database.execute("ROLLBACK TO one")
        log.exception("internal error; this was left out of the journal", what=what)
    journal.database.execute("RELEASE one")
