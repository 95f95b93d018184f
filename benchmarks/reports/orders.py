"""Time the reconciling of a month's 50,000 order lines, in the shapes that are hardest in different ways.

    python -m benchmarks.reports.orders

Each line is made from an airing in a synthetic journal of ten stations. One in ten is then moved to other hours.
"""

import csv
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl

from benchmarks.reports import large_journal
from benchmarks.reports.large_journal import FIRST_DAY, LAST_DAY
from benchmarks.reports.measuring import measure
from monitor.base.instants import local
from monitor.queries import Filter, Selection
from monitor.sheets.tabular import Row, render
from store.journal import Journal

_LINES = 50_000
_STREAMS = 10
_PLAYS = 90_000  # Three in five are spots.
_HEADER = ("Station", "Ad-ID", "Start Date", "End Date", "Time")


def _daypart(at: datetime) -> str:
    return f"{at.hour // 4 * 4:02}:00-{at.hour // 4 * 4 + 4:02}:00"


def _own_flight(at: datetime) -> tuple[object, ...]:
    before, after = (timedelta(random.randrange(14)) for _ in range(2))
    return (at - before).date(), (at + after).date(), _daypart(at)


_SHAPES: dict[str, Callable[[datetime], tuple[object, ...]]] = {
    "times.csv": lambda at: (at.date(), "", f"{at:%H:%M}"),
    "dayparts.csv": lambda at: (at.date(), "", _daypart(at)),
    "dayparts.xlsx": lambda at: (at.date(), "", _daypart(at)),
    "one-flight.csv": lambda at: (FIRST_DAY, LAST_DAY, _daypart(at)),
    "own-flights.csv": _own_flight,
}


def _prepare(data: Path, references: int) -> None:
    random.seed(0)
    large_journal.build(data, _PLAYS, _STREAMS, references)
    large_journal.catalogue(data, references)
    with Journal(data) as journal:
        zones, plays = journal.streams.zones(), random.sample(list(Selection(journal, Filter(kind="spot"))), _LINES)
    times = [local(play.start + (random.random() < 0.1) * 5 * 3600, zones[play.stream]) for play in plays]
    for name, shape in _SHAPES.items():
        lines = [(p.stream, p.reference.metadata["ad_id"], *shape(at)) for p, at in zip(plays, times, strict=True)]
        if name.endswith(".xlsx"):
            workbook = openpyxl.Workbook(write_only=True)
            worksheet = workbook.create_sheet()
            for line in _HEADER, *lines:
                worksheet.append(line)
            workbook.save(data / name)
        else:
            with (data / name).open("w", newline="") as file:
                csv.writer(file).writerows([_HEADER, *lines])


def _rows() -> Iterator[Row]:
    for spots in 250, 1:
        with tempfile.TemporaryDirectory() as folder:
            with ProcessPoolExecutor(1) as apart:  # A child's peak memory starts from its parent's.
                apart.submit(_prepare, Path(folder), 5 * spots).result()
            for name in _SHAPES:
                report = ("report", "reconcile", "--data", folder, "--schedule", Path(folder, name), "--format", "csv")
                cpu_s, peak_mb, lines = measure(sys.executable, "-m", "monitor", *report, runs=1)
                yield {
                    "schedule": name,
                    "spots": spots,
                    "lines": lines,
                    "cpu_s": round(cpu_s, 1),
                    "peak_mb": round(peak_mb),
                }


if __name__ == "__main__":
    sys.stdout.writelines(render(_rows(), ["schedule", "spots", "lines", "cpu_s", "peak_mb"], "table"))
