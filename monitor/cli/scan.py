"""`airtally scan`: find the plays in recordings."""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import msgspec

from monitor.added_streams.editor import StreamEditor
from monitor.base.instants import parse_moment, rfc3339, sole_instant_of
from monitor.base.processes import cores, in_order
from monitor.catalogue.finding import find_recordings, printable
from monitor.cli.entering import journal_for_entering
from monitor.cli.output import add_format_option, print_rows
from monitor.config import Config, load_config
from monitor.daemon.air_store import air_store_of
from monitor.ledger.play_data import PLAY_COLUMNS, play_data
from monitor.pipeline.files import PlayEvent, billed, catalogue_snapshot, finished_plays, scan_events
from monitor.pipeline.importing import FileImport
from monitor.recognition.recognizer import Matcher
from monitor.sheets.tabular import Format, Row
from store.errors import AirtallyError, UsageError

_TABLE_COLUMNS = ("start", "end", "reference", "title", "artist", "kind", "coverage", "complete", "confidence")

_BYTES_WORTH_A_WORKER = 8 << 20
_FILES_WORTH_A_WORKER = 20
"""A worker takes about a second to start, in which this much could have been scanned."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a recording, a folder of them, or - for standard input"
    )
    parser.add_argument("--events", action="store_true", help="print every event, as a webhook would get it")
    parser.add_argument("--threshold", type=float, metavar="P", help="the least confidence, overriding the config's")
    add_format_option(parser, default=None, help="default: table, and jsonl with --events")
    group = parser.add_argument_group("filling an outage from another recorder's file")
    group.add_argument("--record", action="store_true", help="enter its plays, and keep it as the stream's air")
    group.add_argument("--stream", type=printable, metavar="NAME", help="the stream that was recorded")
    group.add_argument("--start", metavar="TIME", help="when the recording begins, as in 2026-03-29T06:00:00")
    group.add_argument(
        "--trust-start", action="store_true", help="take --start as it is, even against the air that was monitored"
    )


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config, arguments.data)
    threshold = config.threshold if arguments.threshold is None else arguments.threshold
    if not 0 < threshold <= 1:
        raise UsageError(f"--threshold must be above 0 and at most 1, not {threshold:g}")
    format: Format = arguments.format or ("jsonl" if arguments.events else "table")
    if arguments.record or arguments.stream or arguments.start or arguments.trust_start:
        _print(_record(arguments, config, threshold), format, events=arguments.events, several=False)
        return 0

    failures: list[AirtallyError] = []
    files = _files(arguments.files, failures)
    job = _Job(config.data, threshold, arguments.events)
    if not len(catalogue_snapshot(config.data)):
        print("airtally: warning: the catalogue is empty", file=sys.stderr)
    workers = _workers(files)
    with closing(in_order(job, files, workers)) as outcomes:  # Not started unless it is read.
        rows = _reporting(outcomes if workers > 1 else map(job.outcomes, files), failures)
        _print(rows, format, events=arguments.events, several=len(files) > 1)
    return 1 if failures else 0


@dataclass
class _Job:
    data: Path
    threshold: float
    events: bool

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(catalogue_snapshot(self.data))

    def __call__(self, file: str) -> list[Row | AirtallyError]:
        return list(self.outcomes(file))

    def outcomes(self, file: str) -> Iterator[Row | AirtallyError]:
        """A file's rows, and its fault if it has one. Plays are in order of their starts, unless a pipe is waiting."""
        events = scan_events(self._matcher, file, self.threshold)
        told: list[PlayEvent] = []
        try:
            if self.events or not Path(file).is_file():
                yield from events if self.events else billed(events)
            else:
                told.extend(events)
        except AirtallyError as error:
            yield error
        yield from sorted(finished_plays(told), key=itemgetter("start"))


def _files(arguments: list[str], failures: list[AirtallyError]) -> list[str]:
    files: list[str] = []
    for argument in arguments:
        if argument != "-" and Path(argument).is_dir():
            found = find_recordings([Path(argument)])
            files += [str(recording.path) for recording in found.recordings]
            for error in found.errors:
                _fail(error, failures)
        else:
            files.append(argument)
    return files


def _workers(files: list[str]) -> int:
    paths = [Path(file) for file in files]
    if "-" in files or any(path.is_fifo() for path in paths):  # Only this process can read its pipes.
        return 1
    size = sum(path.stat().st_size for path in paths if path.is_file())
    return min(cores(), len(files), 1 + size // _BYTES_WORTH_A_WORKER + len(files) // _FILES_WORTH_A_WORKER)


def _reporting(files: Iterable[Iterable[Row | AirtallyError]], failures: list[AirtallyError]) -> Iterator[Row]:
    for outcomes in files:
        for outcome in outcomes:
            if isinstance(outcome, AirtallyError):
                _fail(outcome, failures)
            else:
                yield outcome


def _fail(error: AirtallyError, failures: list[AirtallyError]) -> None:
    print(f"airtally: {error}", file=sys.stderr)
    failures.append(error)


def _record(arguments: argparse.Namespace, config: Config, threshold: float) -> list[Row]:
    stream = arguments.stream
    if not (arguments.record and stream and arguments.start and len(arguments.files) == 1):
        raise UsageError("--record, --stream and --start go together, with one file")
    moment = parse_moment(arguments.start)
    if not isinstance(moment, datetime):
        raise UsageError(f"--start needs a time of day too, as in {moment}T06:00:00")
    snapshot = catalogue_snapshot(config.data)
    with journal_for_entering(config) as journal:
        StreamEditor(journal, config.streams, author="").check_spelling(stream)
        is_new = stream not in journal.streams.zones()
        start = sole_instant_of(moment, journal.streams.zone(stream))
        if start > time.time() + 60:
            raise UsageError(f"--start {arguments.start} is in the future")
        importing = FileImport(config, journal, snapshot, air_store_of(config), threshold)
        span, raised = importing.enter(arguments.files[0], stream, start, trust_start=arguments.trust_start)
        if span.start != start:
            moved = f"begins at {rfc3339(span.start, journal.streams.zone(stream))} ({span.start - start:+.1f} s)"
            print(f"airtally: by the air that was monitored, the file {moved}, and was entered so", file=sys.stderr)
        if is_new:
            print(f"airtally: warning: {stream!r} is a new stream, in the machine's time zone", file=sys.stderr)
        if arguments.events:
            events = (event for numbers in raised for event in journal.events.after(numbers.start - 1, len(numbers)))
            return [msgspec.json.decode(event.body) for event in events]
        rows: list[Row] = []
        for play in journal.plays.overlapping(stream, span.start, span.end):
            times = {name: round(getattr(play, name) - span.start, 3) for name in ("start", "end", "alerted_at")}
            if play.status == "final":
                rows.append(play_data(replace(play, **times), None, in_recording=True))
        return rows


def _print(rows: Iterable[Row], format: Format, *, events: bool, several: bool) -> None:
    columns = PLAY_COLUMNS if format == "csv" else ("stream", *_TABLE_COLUMNS) if several else _TABLE_COLUMNS
    if events and format != "jsonl":
        rows, columns = ({"type": event["type"], **event["data"]} for event in rows), ("type", *columns)
    print_rows(rows, columns, format, live=True)
