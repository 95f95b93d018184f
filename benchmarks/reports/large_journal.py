"""A large synthetic journal, for the benchmarks of reports and of the dashboard.

    python -m benchmarks.reports.large_journal DATA [--plays 10000000]

All its plays fall in one month. Each stream rotates 1,000 songs and 250 spots, some far more often than others.
The air of the first 30 streams is labelled, with a change every 90 s on average.
"""

import argparse
import sqlite3
from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from monitor.base.samples import RATE_HZ
from monitor.catalogue.methods import choose_models, load_methods, schemes_of
from monitor.recognition.fingerprint.describe import describe
from store.index import Index
from store.index.records import Addition, Origin, Reference
from store.journal import JOURNAL_FILE, Journal
from store.journal.records import Fault, Monitored, Silence
from store.journal.tallies import tally

FIRST_DAY = date(2026, 12, 1)
LAST_DAY = date(2026, 12, 31)

_START = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
_END = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
_ZONES = ("Europe/Paris", "Europe/London", "America/New_York")
_SONGS_IN_ROTATION = 1000
_SPOTS_IN_ROTATION = 250
_OUTAGES_A_STREAM = 30
_LABELLED_STREAMS = 30
_WORDS = ("amber", "blue", "city", "dance", "echo", "fire", "glass", "heart", "iron", "june", "kite", "love", "night")

_INSERT = """
    INSERT INTO plays (stream, start, id, status, kind, reference, edition, end, complete, at_connect, interrupted,
        found_later, manual, corrected, alerted_at, reference_start, reference_end, coverage, speed, pitch, confidence,
        revision, run, sighting)
    VALUES (?1, ?2, ?3, 'final', iif(?4 % 5 = 0, 'spot', 'music'), ?4, ?4, ?2 + ?5, ?6, 0,
        0, 0, 0, 0, ?2 + 2, 0, ?5, iif(?6, 1, 0.5), 1, 1, 0.999, 1, '5f3a9c01b2de', ?7)"""


def stream_name(number: int) -> str:
    return f"radio-{number:03}"


def reference(number: int) -> Reference:
    """Numbers start at 1, and every fifth is a spot."""
    title = " ".join(_WORDS[number // step % len(_WORDS)] for step in (1, 13, 169)).title()
    if number % 5:
        metadata = {"title": title, "artist": f"Artist {number % 9973}", "isrc": f"ZZA0126{number % 100_000:05}"}
        return Reference(f"song-{number:06}", "music", 120.0, metadata | {"label": f"Label {number % 211}"})
    metadata = {"title": title, "advertiser": f"Advertiser {number // 5 % 2000}", "campaign": f"Campaign {number % 3}"}
    return Reference(f"spot-{number:06}", "spot", 30.0, metadata | {"ad_id": f"ZZAD{number:07}H"})


def build(data: Path, plays: int = 10_000_000, streams: int = 300, references: int = 100_000) -> None:
    rng = np.random.default_rng(0)
    with Journal(data) as journal, journal.transaction():
        for number in range(1, references + 1):
            journal.plays.edition(reference(number))
        for number in range(1, streams + 1):
            journal.streams.declare(stream_name(number), _ZONES[number % len(_ZONES)])
            _add_air(journal, stream_name(number), references + 1, rng)

    database = sqlite3.connect(data / JOURNAL_FILE)
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -400000")
    indexes = database.execute("SELECT name, sql FROM sqlite_schema WHERE name LIKE 'plays_by_%'").fetchall()
    for name, _ in indexes:
        database.execute(f"DROP INDEX {name}")
    for number in range(1, streams + 1):
        database.executemany(_INSERT, _plays(number, plays // streams + (number <= plays % streams), references, rng))
    for number in range(1, min(streams, _LABELLED_STREAMS) + 1):
        database.executemany("INSERT INTO stretches VALUES (?, ?, ?, ?)", _stretches(number, rng))
    for _, sql in indexes:
        database.execute(sql)
    database.commit()
    database.execute("PRAGMA journal_mode = WAL")
    database.close()
    with Journal(data) as journal:
        tally(journal.database, +1, "1")


def catalogue(data: Path, references: int) -> None:
    """Reports and pages read no fingerprints, so all references share those of a moment of silence."""
    models = choose_models((), ())
    fingerprints = describe(np.zeros(RATE_HZ // 10, np.float32), load_methods(models))
    with Index(data).writer() as writer:
        writer.set_methods(schemes_of(models))
        origin = Origin("", "", "", "")
        writer.change(add=[Addition(reference(number), origin, fingerprints) for number in range(1, references + 1)])


def _add_air(journal: Journal, stream: str, searched: int, rng: np.random.Generator) -> None:
    start = _START
    for down in np.sort(rng.uniform(_START, _END - 600, _OUTAGES_A_STREAM)).round().tolist():
        journal.air.add_monitored(stream, Monitored(min(start, down - 1), down, searched))
        journal.air.save_fault(stream, Fault(down, down + 20, "the server closed the connection", announced=True))
        journal.air.save_silence(stream, Silence(down - 500, down - 470))
        start = down + 20
    journal.air.add_monitored(stream, Monitored(start, _END, searched))


def _stretches(stream: int, rng: np.random.Generator) -> Iterator[tuple[int, float, float, str]]:
    edges = _START + np.cumsum(rng.uniform(5, 175, 29_000))
    for number, (start, end) in enumerate(pairwise([_START, *edges[edges < _END].tolist()])):
        yield stream, start, end, ("music", "speech", "both")[number % 3]


def _plays(stream: int, count: int, references: int, rng: np.random.Generator) -> "zip[tuple[float, ...]]":
    numbers = np.arange(1, references + 1)

    def rotation(choices: np.ndarray, size: int) -> np.ndarray:
        weights = 1 / np.arange(10, 10 + min(size, len(choices)))
        chosen = np.concatenate([choices[:10], rng.permutation(choices[10:])])  # All streams share ten hits.
        return rng.choice(chosen[: len(weights)], count, p=weights / weights.sum())

    is_spot = rng.random(count) < 0.6
    songs, spots = rotation(numbers[numbers % 5 > 0], _SONGS_IN_ROTATION), rotation(numbers[4::5], _SPOTS_IN_ROTATION)
    complete = rng.random(count) < 0.97
    seconds = np.where(is_spot, 30.0, 120.0) * np.where(complete, 1, rng.uniform(0.1, 0.9, count))
    slots = np.cumsum(seconds) - seconds
    starts = (_START + slots * (_END - _START) / seconds.sum()).round(3)
    ids = starts.astype(np.int64) << 30 | stream << 20 | np.arange(count) % (1 << 20)
    columns = (starts, ids, np.where(is_spot, spots, songs), seconds.round(3), complete, np.arange(count))
    return zip([stream] * count, *(column.tolist() for column in columns), strict=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a large synthetic journal.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--plays", type=int, default=10_000_000)
    arguments = parser.parse_args()
    build(arguments.data, arguments.plays)
