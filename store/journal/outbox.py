"""What each webhook has yet to receive. Here a `[[notify]]` section counts as a webhook too.

A webhook has a place in the event log, so whoever raises an event need not know the webhooks. `collect` turns the
events past that place into deliveries. Of one subject's pending deliveries only the first is ever due.
"""

from collections.abc import Callable, Collection, Iterator

import msgspec

from store.journal.database import Database
from store.journal.events import Events
from store.journal.records import Backlog, Delivery, Event

_SELECT = (
    "SELECT d.webhook, d.state, d.attempts, d.due, d.error, e.number, e.id, e.type, e.at, e.stream, e.kind, d.subject, "
    "e.body FROM deliveries d JOIN events e ON number = event"
)
_PENDING = "webhook = ? AND state = 'pending' AND event = ?"
_BY_SUBJECT = "deliveries INDEXED BY deliveries_by_subject"
_OF_SUBJECT = "webhook = ?1 AND subject = ?2 AND state = 'pending'"


class Outbox:
    def __init__(self, database: Database, events: Events) -> None:
        self._database = database
        self._events = events

    def set_webhooks(self, names: Collection[str]) -> None:
        """A new webhook gets the events from now on. One that is gone gets no more, and keeps its deliveries."""
        with self._database.transaction():
            listed = msgspec.json.encode(list(names)).decode()
            self._database.execute("DELETE FROM webhooks WHERE name NOT IN (SELECT value FROM json_each(?))", listed)
            self._database.execute("DELETE FROM alarms WHERE webhook NOT IN (SELECT name FROM webhooks)")
            self.add_webhooks(names)

    def add_webhooks(self, names: Collection[str]) -> None:
        """Those that are new get the events from now on."""
        for name in names:
            self._database.execute("INSERT OR IGNORE INTO webhooks VALUES (?, ?)", name, self._events.last_number())

    def rename(self, old: str, new: str) -> None:
        """Give a webhook's place in the event log and its deliveries to another name, unless that is in force."""
        with self._database.transaction():
            if not self._database.value("SELECT 1 FROM webhooks WHERE name = ?", new):
                self._database.execute("UPDATE webhooks SET name = ? WHERE name = ?", new, old)
                self._database.execute("UPDATE OR IGNORE deliveries SET webhook = ? WHERE webhook = ?", new, old)

    def webhooks(self) -> list[str]:
        """The names of the configured webhooks, and of those that are gone but still have deliveries."""
        sql = "SELECT name FROM webhooks UNION SELECT webhook FROM deliveries"
        return [name for (name,) in self._database.rows(sql)]

    def collect(self, webhook: str, wants: Callable[[Event], bool], take: Callable[[Event], None] | None = None) -> int:
        """Queue a batch of the new events that a webhook wants, or else pass each to `take`, which may queue it.

        Returns how many events it looked at, which is 0 when none are left.
        """
        collected = self._database.value("SELECT collected FROM webhooks WHERE name = ?", webhook)
        events = [] if collected is None else self._events.after(collected)
        if events:
            with self._database.transaction():
                for event in filter(wants, events):
                    if take:
                        take(event)
                    else:
                        self.queue(webhook, event, event.subject)
                self._database.execute("UPDATE webhooks SET collected = ? WHERE name = ?", events[-1].number, webhook)
        return len(events)

    def queue(self, webhook: str, event: Event, subject: str, not_before: float = 0) -> None:
        """It is delivered after the earlier events of `subject`, and its delivery's event has that subject."""
        sql = "INSERT OR IGNORE INTO deliveries VALUES (?, ?, ?, 'pending', 0, NULL, NULL, ?)"
        self._database.execute(sql, webhook, event.number, subject, not_before)
        self._release(webhook, subject)

    def withdraw(self, webhook: str, event_number: int) -> bool:
        """Discard a delivery if it was never tried, and say whether that was so."""
        untried = list(self._select(f"{_PENDING} AND attempts = 0", webhook, event_number))
        for delivery in untried:
            self.discard(delivery)
        return bool(untried)

    def raise_alarm(self, webhook: str, subject: str, event: Event) -> None:
        self._database.execute("REPLACE INTO alarms VALUES (?, ?, ?)", webhook, subject, event.number)

    def clear_alarm(self, webhook: str, subject: str) -> int | None:
        """Forget a subject's alarm, and return the number of its event, if there is one."""
        alarm = "FROM alarms WHERE webhook = ? AND subject = ?"
        number: int | None = self._database.value(f"SELECT event {alarm}", webhook, subject)
        self._database.execute(f"DELETE {alarm}", webhook, subject)
        return number

    def due(self, webhook: str, now: float, limit: int) -> list[Delivery]:
        """Deliveries to try now, each of another subject. One that was never tried is due at 0, unless it is held."""
        return list(self._select("webhook = ? AND due <= ? ORDER BY due, event LIMIT ?", webhook, now, limit))

    def delivered(self, delivery: Delivery) -> None:
        with self._database.transaction():
            self._database.execute(f"DELETE FROM deliveries WHERE {_PENDING}", delivery.webhook, delivery.event.number)
            self._release(delivery.webhook, delivery.event.subject)

    def postpone(self, delivery: Delivery, error: str, due: float) -> None:
        sql = f"UPDATE deliveries SET attempts = attempts + 1, error = ?, due = ? WHERE {_PENDING}"
        self._database.execute(sql, error, due, delivery.webhook, delivery.event.number)

    def fail(self, delivery: Delivery, error: str) -> None:
        """Give a delivery up until it is sent again by hand. The next of its subject becomes due."""
        sql = f"UPDATE deliveries SET state = 'failed', attempts = attempts + 1, error = ?, due = NULL WHERE {_PENDING}"
        with self._database.transaction():
            self._database.execute(sql, error, delivery.webhook, delivery.event.number)
            self._release(delivery.webhook, delivery.event.subject)

    def resend(self, delivery: Delivery) -> None:
        """Make a failed or postponed delivery due at once, though still after earlier ones of its subject."""
        sql = "UPDATE deliveries SET state = 'pending', attempts = 0, not_before = 0 WHERE webhook = ? AND event = ?"
        key = (delivery.webhook, delivery.event.subject)
        with self._database.transaction():
            self._database.execute(sql, delivery.webhook, delivery.event.number)
            self._database.execute(f"UPDATE {_BY_SUBJECT} SET due = NULL WHERE {_OF_SUBJECT}", *key)
            self._release(*key)

    def discard(self, delivery: Delivery) -> None:
        sql = "DELETE FROM deliveries WHERE webhook = ? AND event = ?"
        with self._database.transaction():
            self._database.execute(sql, delivery.webhook, delivery.event.number)
            self._release(delivery.webhook, delivery.event.subject)

    def has_failed(self, delivery: Delivery) -> bool:
        sql = "SELECT 1 FROM deliveries WHERE webhook = ? AND state = 'failed' AND event = ?"
        return bool(self._database.value(sql, delivery.webhook, delivery.event.number))

    def deliveries(self) -> Iterator[Delivery]:
        """All the deliveries that are pending or failed, oldest first."""
        return self._select("1 ORDER BY event")

    def backlog(self, webhook: str) -> Backlog:
        of_state = "FROM deliveries WHERE webhook = ? AND state = ?"
        pending, failed = (
            self._database.value(f"SELECT count(*) {of_state}", webhook, state) for state in ("pending", "failed")
        )
        oldest = f"SELECT at FROM events WHERE number = (SELECT min(event) {of_state})"
        return Backlog(pending, failed, self._database.value(oldest, webhook, "pending"))

    def _release(self, webhook: str, subject: str) -> None:
        first = f"(SELECT min(event) FROM {_BY_SUBJECT} WHERE {_OF_SUBJECT})"
        sql = f"UPDATE deliveries SET due = not_before WHERE webhook = ?1 AND state = 'pending' AND event = {first}"
        self._database.execute(f"{sql} AND due IS NULL", webhook, subject)

    def _select(self, condition: str, *parameters: object) -> Iterator[Delivery]:
        for webhook, state, attempts, due, error, *event in self._database.rows(
            f"{_SELECT} WHERE {condition}", *parameters
        ):
            yield Delivery(webhook, state, attempts, due, error, Event(*event))
