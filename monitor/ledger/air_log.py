"""Keeping the record of each stream's air: monitored time, faults, silences, impairments, content and titles.

Every call can be repeated without effect, as when a cluster delivers a message twice.
"""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from monitor.base.instants import rfc3339
from store.journal import Journal
from store.journal.air import NOT_RUNNING
from store.journal.records import EventType, Fault, Impaired, Impairment, Monitored, Silence, Stretch, Title


class AirLog:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._air = journal.air

    def heard(self, stream: str, start: float, end: float, searched_below: int) -> None:
        """A recogniser has consumed this stretch of air. It ends a fault, with `stream.up` if that was announced."""
        with self._journal.transaction():
            self._journal.streams.ensure(stream)
            fault = self._air.last_fault(stream)
            if fault and fault.end is None:
                until = self._air.monitored_until(stream)
                clock_set_back = fault.start > time.time()
                if (
                    until is None or end > min(until, fault.start) or clock_set_back
                ):  # Or else this air came before the fault.
                    since = min(start, until or self._air.first_on_record(stream) or start)
                    self._air.end_faults(stream, start)
                    if fault.announced:
                        self.announce("stream.up", stream, since, start, cause=fault.cause)
            self._air.add_monitored(stream, Monitored(start, end, searched_below))

    def down(self, stream: str, cause: str, *, announce: bool = True) -> None:
        """The stream gives no audio, since it was last `heard`. One outage raises `stream.down` once."""
        with self._journal.transaction():
            self._journal.streams.ensure(stream)
            now = time.time()
            since = min(self._air.monitored_until(stream) or now, now)
            if silence := self._air.last_silence(stream):
                self.silence_ended(stream, max(since, silence.start))
            fault = self._air.last_fault(stream)
            announced = False
            if fault and fault.end is None:
                announced = fault.announced
                if fault.cause == cause and (announced or not announce):
                    return
                since = max(now, fault.start)
                self._air.save_fault(stream, replace(fault, end=since))
            self._air.save_fault(stream, Fault(since, None, cause, announce or announced))
            if announce and not announced:
                self.announce("stream.down", stream, since, None, cause=cause)

    def recover(self) -> None:
        """At the daemon's start: whatever was not stopped in good order has been down since it was last heard."""
        with self._journal.transaction():
            for stream in self._journal.streams.zones():
                fault = self._air.last_fault(stream)
                if self._air.monitored_until(stream) is not None and not (fault and fault.end is None):
                    self.down(stream, NOT_RUNNING, announce=False)

    def connected(self, stream: str, at: float) -> None:
        """A connection's audio begins. Spots that start soon after it are `at_connect`."""
        with self._journal.transaction():
            self._journal.streams.ensure(stream)
            self._air.add_connection(stream, at)

    def title(self, stream: str, at: float, title: str) -> None:
        with self._journal.transaction():
            self._journal.streams.ensure(stream)
            if [known.title for known in self._air.titles(stream, at, at)] != [title]:
                self._air.add_title(stream, Title(at, title))

    def silence_started(self, stream: str, at: float) -> None:
        with self._journal.transaction():
            self._journal.streams.ensure(stream)
            last = self._air.last_silence(stream)
            if last is None or (last.end is not None and at > last.start):
                self._air.save_silence(stream, Silence(max(at, last.end or at) if last else at, None))
                self.announce("silence.started", stream, at, None)

    def silence_ended(self, stream: str, at: float) -> None:
        with self._journal.transaction():
            last = self._air.last_silence(stream)
            if last and last.end is None and at >= last.start:
                self._air.save_silence(stream, Silence(last.start, at))
                self.announce("silence.ended", stream, last.start, at)

    def labelled(self, stream: str, stretches: Iterable[Stretch]) -> None:
        """Air that has a label already keeps it."""
        with self._journal.transaction():
            self._journal.streams.ensure(stream)
            for stretch in stretches:
                self._air.add_stretch(stream, stretch)

    def impairment(self, stream: str, impairment: Impairment, at: float, cause: str | None) -> None:
        """An impairment has lasted since `at`, or without a `cause` has been absent. An outage does not end one."""
        with self._journal.transaction():
            last = self._journal.impairments.last(stream, impairment)
            if cause and (last is None or (last.end is not None and at >= last.end)):
                change, impaired = "started", Impaired(impairment, at, None, cause)
            elif not cause and last and last.end is None and at > last.start:
                change, impaired = "ended", replace(last, end=at)
            else:
                return
            self._journal.streams.ensure(stream)
            self._journal.impairments.save(stream, impaired)
            type = cast("EventType", f"{impairment}.{change}")
            self.announce(type, stream, impaired.start, impaired.end, cause=impaired.cause)

    def announce(self, type: EventType, stream: str, start: float, end: float | None, **more: object) -> None:
        """Raise an event about a stretch of a stream's time. It has no `end` while it lasts."""
        zone = self._journal.streams.zone(stream)
        data = {
            "stream": stream,
            "start": rfc3339(start, zone),
            "end": None if end is None else rfc3339(end, zone),
            "seconds": None if end is None else round(end - start, 3),
        }
        self._journal.events.add(type, time.time(), stream, None, stream, data | more)
