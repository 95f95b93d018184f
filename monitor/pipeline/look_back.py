"""The journal's side of a look-back: which recorded air is still to be searched, and entering what was found.

The journal notes, for each monitored span, the catalogue number below which references were searched for. Plays and
the raised number are written together, so a look-back can stop anywhere and go on later.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise, starmap, takewhile

import msgspec

from monitor.ledger import AirLog, Ledger, Run
from monitor.recognition.sighting import Sighting
from monitor.repeats.query import Sought
from store.index import Snapshot
from store.intervals import SEAM_S, Interval, gaps, within
from store.journal import Journal
from store.journal.records import Monitored, Play, Stretch

FRESH_S = 5.0
"""Air this recent is left to live monitoring."""

_JOB_S = 1800.0  # It takes a few seconds to search, and the air that is read on either side adds little.
_FEW_NEW, _LONG_JOB_S = 50, 6 * 3600.0  # A few new references are sought in the air's words, which is far quicker.
_EVERYTHING = -1
_LEAST_S = 0.05
_LEAST_UNHEARD_S = 5.0  # A shorter hole only shows that the journal lags behind the recorder.


@dataclass(frozen=True, slots=True)
class Unsearched:
    start: float
    end: float
    first_new: int
    """The catalogue's numbers from this one on are new to it."""

    @property
    def thorough(self) -> bool:
        """Whether all of it must be decoded, and not only where its words resemble a new reference."""
        return self.first_new == _EVERYTHING


class Job(msgspec.Struct, frozen=True, omit_defaults=True):
    stream: str
    parts: tuple[Unsearched, ...]
    """In order, each starting where the last one ends."""
    promoted: tuple[str, ...] = ()
    """If there are any, it seeks only these references, by id. They were sparse when the air was searched for them."""

    @property
    def start(self) -> float:
        return self.parts[0].start

    @property
    def end(self) -> float:
        return self.parts[-1].end

    @property
    def thorough(self) -> bool:
        return self.parts[0].thorough

    @property
    def first_new(self) -> int:
        return min(part.first_new for part in self.parts)

    def during(self, start: float, end: float) -> "Job":
        """The part of this job in a stretch of time, which must reach into it."""
        parts = (part for part in self.parts if part.start <= end and part.end >= start)
        clipped = tuple(replace(p, start=max(p.start, start), end=min(p.end, end)) for p in parts)
        return Job(self.stream, clipped, self.promoted)

    def searched_below(self, sought_below: int) -> int:
        """What its air counts as searched for, once it is done. A search for promoted references does not add to it."""
        return self.first_new if self.promoted else sought_below


@dataclass(frozen=True, slots=True)
class NewReferences:
    """The references that are new to a job's air, as they are sought in its words."""

    sought: Sought
    below: int
    """Their numbers in the catalogue are below this."""


@dataclass(frozen=True, slots=True)
class Findings:
    """What a search found in one stretch of air without a gap."""

    run: Run
    sightings: tuple[Sighting, ...]
    """Their times are instants."""
    searched: Monitored
    """It is empty if its only air belongs to a play that is still sounding."""
    stretches: tuple[Stretch, ...] = ()
    """What the air holds, if it is new to the journal."""


def plan(
    journal: Journal,
    stream: str,
    held: Sequence[Interval],
    newest_number: int,
    *,
    unheard: bool = False,
    again: bool = False,
) -> list[Job]:
    """The jobs for the held air that was not searched for the reference with this number, in order.

    `unheard` includes air that the journal knows nothing of, and `again` takes every reference for new.
    """
    parts = []
    for start, end in held:
        monitored = journal.air.monitored(stream, start, end)
        known = [Unsearched(span.start, span.end, _EVERYTHING if again else span.searched_below) for span in monitored]
        holes = gaps(((span.start, span.end) for span in monitored), start, end) if unheard else ()
        known += [Unsearched(low, high, _EVERYTHING) for low, high in holes if high - low >= _LEAST_UNHEARD_S]
        for part in sorted(known, key=lambda part: part.start):
            if part.first_new <= newest_number:
                for span in within([(part.start, part.end)], start - SEAM_S, end + SEAM_S):
                    parts += [
                        replace(part, start=low, end=high) for low, high in _cut(*span, _job_s(part, newest_number))
                    ]
    return [job for job in _jobs(stream, parts, newest_number) if job.end - job.start >= _LEAST_S]


def plan_all(journal: Journal, stream: str, held: Sequence[Interval]) -> list[Job]:
    """Jobs for all the held air that was monitored, in order, as long as suits a search of its words."""
    parts = [
        Unsearched(low, high, span.searched_below)
        for start, end in held
        for span in journal.air.monitored(stream, start, end)
        for inside in within([(span.start, span.end)], start, end)
        for low, high in _cut(*inside, _LONG_JOB_S)
    ]
    return [job for job in _jobs(stream, parts, _EVERYTHING) if job.end - job.start >= _LEAST_S]


def enter(journal: Journal, findings: Iterable[Findings], catalogue: Snapshot) -> list[Play]:
    """Enter what a search for the catalogue's references found. Returns the plays that this made or changed."""
    with journal.transaction():
        before = journal.events.last_number()
        for found in findings:
            Ledger(journal, catalogue=catalogue).look_back(found.run, found.sightings, found.searched)
            AirLog(journal).labelled(found.run.stream, found.stretches)
        raised = journal.events.after(before, journal.events.last_number() - before)
        return [play for id in dict.fromkeys(event.subject for event in raised) if (play := journal.plays.get(id))]


def _job_s(part: Unsearched, newest_number: int) -> float:
    return _JOB_S if part.thorough or newest_number - part.first_new >= _FEW_NEW else _LONG_JOB_S


def _cut(start: float, end: float, job_s: float) -> Iterator[Interval]:
    """Split a stretch of time at the whole multiples of a job's length."""
    marks = takewhile(lambda mark: mark < end, (step * job_s for step in count(int(start // job_s) + 1)))
    return starmap(Interval, pairwise([start, *marks, end]))


def _jobs(stream: str, parts: Iterable[Unsearched], newest_number: int) -> Iterator[Job]:
    group: list[Unsearched] = []
    for part in parts:
        job_s = _job_s(part, newest_number)
        alike = group and (group[0].thorough, _job_s(group[0], newest_number)) == (part.thorough, job_s)
        if group and (not alike or part.start - group[-1].end > SEAM_S or part.end - group[0].start > job_s):
            yield Job(stream, tuple(group))
            group = []
        group.append(part)
    if group:
        yield Job(stream, tuple(group))
