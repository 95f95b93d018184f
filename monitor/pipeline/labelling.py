"""Labelling recorded air that has no labels: that of an earlier release, or the last before a crash."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

from monitor.pipeline.air_store import AirStore
from store.intervals import Interval, gaps, within
from store.journal import Journal

UNSETTLED_S = 120.0
"""Air this recent may still get its labels from the worker that heard it."""

_JOB_S = 1800.0  # A few seconds' work.
_LEAST_S = 2.0


def label_jobs(data_dir: Path, air: AirStore, stream: str, start: float, end: float) -> list[Interval]:
    """The held air without labels in a stretch of time, in pieces, the latest first."""
    with Journal(data_dir, create=False) as journal:
        lacking = [
            gap
            for held in within(air.spans(stream), start, end)
            for gap in gaps(((each.start, each.end) for each in journal.air.stretches(stream, *held)), *held)
        ]
    return [job for gap in lacking if gap.end - gap.start >= _LEAST_S for job in _cut(*gap)][::-1]


def _cut(start: float, end: float) -> Iterator[Interval]:
    for number in range(ceil((end - start) / _JOB_S)):
        yield Interval(start + number * _JOB_S, min(end, start + (number + 1) * _JOB_S))
