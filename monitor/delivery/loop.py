"""Working through one webhook's outbox: what to send when, and what a refusal means."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import structlog

from monitor.config.notify import NotifyConfig
from monitor.delivery.alarms import queue_for_people
from monitor.delivery.receivers import AnySender
from monitor.delivery.sender import Refusal
from monitor.queries.events import shown_event
from store.journal import Journal, JournalError
from store.journal.records import Delivery, Event

log = structlog.get_logger()

T = TypeVar("T")

_MOST_IN_FLIGHT = 32
_POLL_S = 1.0  # Other processes write events and resend deliveries too.
_LONGEST_WAIT = 12  # Times `retry_s`: by default, a receiver that returns is noticed within a minute.
_LONGEST_RETRY_AFTER_S = 3600
_EPOCH = time.time() - time.monotonic()


class JournalCall(Protocol):
    def __call__(self, work: Callable[[Journal], T], /) -> Awaitable[T]: ...


@dataclass(frozen=True, slots=True)
class _Outcome:
    delivery: Delivery
    refusal: Refusal | None
    retry_at: float | None = None


def _now() -> float:
    """The time of day, unaffected by later steps of the system's clock."""
    return _EPOCH + time.monotonic()


class DeliveryLoop:
    """A first attempt is made at once. While the receiver fails, it gets only one retry at a time, ever more rarely.

    So neither an event that it always refuses nor a day's backlog delays fresh events, or floods it.
    """

    def __init__(self, sender: AnySender, journal: JournalCall) -> None:
        self.sender = sender
        self._config = sender.config
        self._journal = journal
        self._in_flight: set[int] = set()
        """Events whose outcome is not in the journal yet."""
        self._outcomes: list[_Outcome] = []
        self._failing_since: float | None = None
        self._retries_at = 0.0
        self._paused_until = 0.0
        self._gone: Delivery | None = None
        self._woken = asyncio.Event()
        self._closing = False

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        """`run` returns once nothing more can be sent at once."""
        self._closing = True
        self.wake()

    async def run(self) -> None:
        async with self.sender, asyncio.TaskGroup() as attempts:
            while True:
                self._woken.clear()
                last = self._closing
                with contextlib.suppress(JournalError):  # Outcomes wait, and nothing is sent twice meanwhile.
                    for delivery in await self._next():
                        self._in_flight.add(delivery.event.number)
                        attempts.create_task(self._attempt(delivery))
                if last and not self._in_flight:
                    return
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(_POLL_S, self._config.retry_s)):
                        await self._woken.wait()

    async def _next(self) -> list[Delivery]:
        if outcomes := self._outcomes.copy():
            await self._journal(partial(_record, outcomes=outcomes))
            del self._outcomes[: len(outcomes)]
            self._in_flight -= {outcome.delivery.event.number for outcome in outcomes}
        if await self._journal(self._collect):
            self.wake()  # There may be more than one batch.
        if await self._is_gone():
            return []
        now = _now()
        if now < self._paused_until:
            return []
        until = now if now >= self._retries_at else 0
        due = await self._journal(partial(self._due, until=until))
        if self._gone or now < self._paused_until:  # An answer came meanwhile.
            return []
        chosen = [delivery for delivery in due if delivery.event.number not in self._in_flight]
        del chosen[_MOST_IN_FLIGHT - len(self._in_flight) :]
        fresh = sum(not delivery.due for delivery in chosen)
        if self._failing_since is not None and len(chosen) > fresh:
            self._retries_at = now + self._wait_s(now - self._failing_since)
            del chosen[fresh + 1 :]
        return chosen

    async def _is_gone(self) -> bool:
        """Whether the webhook has answered 410. That lasts until its delivery is sent again or discarded."""
        if (gone := self._gone) and not self._outcomes:
            failed = await self._journal(lambda journal: journal.outbox.has_failed(gone))
            if not failed and self._gone is gone:
                self._gone = None
        return self._gone is not None

    def _collect(self, journal: Journal) -> int:
        def wants(event: Event) -> bool:
            shown = shown_event(journal, self._config.scope, event)
            return shown is not None and self._config.wants(shown.type, shown.stream, shown.kind)

        config, outbox = self._config, journal.outbox
        take = partial(queue_for_people, outbox, config, self._in_flight) if isinstance(config, NotifyConfig) else None
        return outbox.collect(config.name, wants, take)

    def _due(self, journal: Journal, until: float) -> list[Delivery]:
        """The scope is applied as each is sent, so that narrowing it also holds back what was queued before."""
        due = []
        for delivery in journal.outbox.due(self._config.name, until, _MOST_IN_FLIGHT):
            if shown := shown_event(journal, self._config.scope, delivery.event):
                due.append(replace(delivery, event=shown))
            else:
                journal.outbox.discard(delivery)
        return due

    async def _attempt(self, delivery: Delivery) -> None:
        refusal = await self.sender.send(delivery.event.id, delivery.event.body)
        if refusal:
            self._outcomes.append(_Outcome(delivery, refusal, self._take_refusal(delivery, refusal)))
        else:
            if self._failing_since is not None:
                log.info("webhook works again", webhook=self._config.name)
            self._failing_since, self._retries_at = None, 0.0
            self._outcomes.append(_Outcome(delivery, None))
        self.wake()

    def _take_refusal(self, delivery: Delivery, refusal: Refusal) -> float | None:
        """Slow down as the refusal demands, and return when to try the delivery again, or None to give it up."""
        now, config = _now(), self._config
        if refusal.status == 410:
            self._gone = delivery
            log.error("webhook is gone; it gets nothing until `airtally deliveries --resend`", webhook=config.name)
            return None
        if self._failing_since is None:
            self._failing_since = now
            log.warning("webhook is failing; its events are kept", webhook=config.name, cause=refusal.cause)
        if refusal.retry_after_s > 0:
            self._paused_until = now + min(refusal.retry_after_s, _LONGEST_RETRY_AFTER_S)
        elif refusal.status == 429:
            self._paused_until = now + self._wait_s(now - self._failing_since)
        if time.time() - delivery.event.at > config.give_up_hours * 3600:
            log.error("delivery given up", webhook=config.name, id=delivery.event.id, cause=refusal.cause)
            return None
        return now + self._wait_s(config.retry_s * 2 ** min(delivery.attempts, _LONGEST_WAIT))

    def _wait_s(self, wanted_s: float) -> float:
        least_s = self._config.retry_s
        return min(max(wanted_s, least_s), least_s * _LONGEST_WAIT) * random.uniform(0.75, 1)


def _record(journal: Journal, outcomes: list[_Outcome]) -> None:
    with journal.transaction():
        for outcome in outcomes:
            if outcome.refusal is None:
                journal.outbox.delivered(outcome.delivery)
            elif outcome.retry_at is None:
                journal.outbox.fail(outcome.delivery, outcome.refusal.cause)
            else:
                journal.outbox.postpone(outcome.delivery, outcome.refusal.cause, outcome.retry_at)
