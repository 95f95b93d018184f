"""`airtally rescan`: search the recorded air for references that are new to it."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from monitor.base.instants import parse_moment
from monitor.base.processes import cores, in_order
from monitor.catalogue.finding import printable
from monitor.cli.entering import journal_for_entering
from monitor.cli.filters import note_unknown_streams
from monitor.cli.output import add_format_option, print_rows
from monitor.cli.progress import showing_progress
from monitor.config import Config, load_config
from monitor.daemon.air_store import air_store_of
from monitor.ledger import AirLog
from monitor.ledger.play_data import PLAY_COLUMNS
from monitor.pipeline.air_questions import LabelQuestion
from monitor.pipeline.air_store import AirStore
from monitor.pipeline.labelling import label_jobs
from monitor.pipeline.look_back import FRESH_S, Findings, Job, enter, plan
from monitor.pipeline.new_references import effort_s
from monitor.pipeline.promotion import look_backs, promote
from monitor.queries import Filter, Selection
from store.errors import AirtallyError, UsageError
from store.index import Index
from store.intervals import merged, seconds, within
from store.journal import Journal
from store.journal.records import Play

_TABLE_COLUMNS = ("start", "seconds", "stream", "reference", "title", "kind", "complete", "status", "revision", "id")
_AIR_WORTH_A_WORKER_S = 1800  # A worker takes about a second to start.
_NICENESS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    when = "2026-03-29 or 2026-03-29T06:00, in each stream's zone unless it has an offset"
    parser.add_argument("--from", dest="start", metavar="WHEN", help=when)
    parser.add_argument("--to", dest="end", metavar="WHEN", help="a bare date includes that day")
    parser.add_argument("--stream", action="append", default=[], type=printable, metavar="NAME", help="can be repeated")
    parser.add_argument("--again", action="store_true", help="search for every reference, as after a better model")
    parser.add_argument("--label", action="store_true", help="search nothing, but label the air that has no labels")
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    until = time.time() - FRESH_S
    config = load_config(arguments.config, arguments.data)
    start = parse_moment(arguments.start) if arguments.start else None
    end = parse_moment(arguments.end, as_end=True) if arguments.end else None
    filter = Filter(start=start, end=end, streams=tuple(arguments.stream))
    if arguments.label:
        if arguments.again:
            raise UsageError("--label searches nothing, so it does not go with --again")
        return _label(config, filter, until)
    newest = max(Index(config.data).snapshot().search(), default=None)
    if newest is None:
        print("airtally: the catalogue is empty, so there is nothing to search for", file=sys.stderr)
        return 0
    os.nice(_NICENESS)  # Live monitoring goes first.
    air_store, failures = air_store_of(config), list[AirtallyError]()
    with journal_for_entering(config) as journal:
        selection = Selection(journal, filter)
        note_unknown_streams(selection)
        index, windows = Index(config.data), selection.windows.items()
        held = {name: within(air_store.spans(name), window.start, min(window.end, until)) for name, window in windows}
        jobs = [
            job
            for name, spans in held.items()
            for job in plan(journal, name, spans, newest, unheard=True, again=arguments.again)
        ]
        plays = {play.id: play for play in _search(journal, index, air_store, jobs, failures)}
        promote(journal, config.data, (play.reference.id for play in plays.values() if play.status == "final"))
        for batch, seeking in look_backs(journal, index.snapshot(), journal.promotions.waiting(), held):
            plays |= {play.id: play for play in _search(journal, index, air_store, seeking, failures)}
            jobs += seeking
            if not (failures or start or end or filter.streams):
                journal.promotions.remove(batch)
        rows = map(selection.data, sorted(plays.values(), key=lambda play: play.start))
        print_rows(rows, _TABLE_COLUMNS if arguments.format == "table" else PLAY_COLUMNS, arguments.format)
    held_s = sum(map(seconds, held.values()))
    due_s = sum(seconds(merged((job.start, job.end) for job in jobs if job.stream == name)) for name in held)
    summary = f"{due_s / 3600:.2f} of the {held_s / 3600:.2f} hours held had references new to them"
    print(f"{summary}; plays found or amended: {len(plays)}" if held_s else "no recorded air is held", file=sys.stderr)
    return 1 if failures else 0


def _label(config: Config, filter: Filter, until: float) -> int:
    os.nice(_NICENESS)
    air_store, labelled_s = air_store_of(config), 0.0
    with journal_for_entering(config) as journal, showing_progress() as progress:
        note_unknown_streams(selection := Selection(journal, filter))
        jobs = [
            (name, job)
            for name, window in selection.windows.items()
            for job in label_jobs(config.data, air_store, name, window.start, min(window.end, until))
        ]
        questions = [LabelQuestion({name: [job]}) for name, job in jobs]
        with closing(in_order(air_store.ask, questions, _workers_for(seconds(job for _, job in jobs)))) as answers:
            for done, ((name, _), stretches) in enumerate(zip(jobs, answers, strict=True), 1):
                AirLog(journal).labelled(name, stretches)
                labelled_s += seconds((each.start, each.end) for each in stretches)
                progress("labelling", done, len(jobs))
    print(f"hours labelled: {labelled_s / 3600:.2f}", file=sys.stderr)
    return 0


def _workers_for(decoded_s: float) -> int:
    return min(cores(), 1 + int(decoded_s // _AIR_WORTH_A_WORKER_S))


def _search(
    journal: Journal, index: Index, air_store: AirStore, jobs: list[Job], failures: list[AirtallyError]
) -> Iterator[Play]:
    jobs = sorted(jobs, key=lambda job: -job.end)
    workers = _workers_for(effort_s(index.snapshot(), jobs))
    with showing_progress() as progress, closing(in_order(partial(_try, air_store), jobs, workers)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            if isinstance(outcome, AirtallyError):
                print(f"airtally: {outcome}", file=sys.stderr)
                failures.append(outcome)
            else:
                yield from enter(journal, outcome, index.snapshot())
            progress("searching", done, len(jobs))


def _try(air_store: AirStore, job: Job) -> list[Findings] | AirtallyError:
    try:
        return air_store.search(job)
    except (AirtallyError, OSError) as error:
        return AirtallyError(f"{job.stream}: {error}")
