"""`airtally report`: airplay, proof of play, orders against the air, cue sheets, uptime, content and late changes."""

import argparse
import sys
from pathlib import Path
from typing import get_args

from monitor.catalogue.finding import printable
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.catching_up import catch_up_now
from monitor.cli.data import data_to_read
from monitor.cli.encoding import add_encoding_option
from monitor.cli.filters import add_filter_options, chosen_columns, chosen_filter
from monitor.cli.output import print_rows, use_utf8
from monitor.config import load_config
from monitor.config.reports import dayparts_of
from monitor.reports import KINDS, Options, Report, make_report, printable_page
from monitor.reports.dates import DateOrder
from monitor.reports.evidence import hold_evidence, unheld_windows
from monitor.reports.report import By
from monitor.reports.wording import counted
from monitor.sheets.tabular import FORMATS, plain_line
from store.errors import UsageError
from store.journal import Journal

_ONLY_FOR = {
    "by": ("airplay", "uptime", "content"),
    "top": ("airplay",),
    "detail": ("uptime", "content"),
    "bundle": ("proof",),
    "schedule": ("reconcile",),
    "encoding": ("reconcile",),
    "hold": ("reconcile",),
    "author": ("reconcile",),
    "date_order": ("reconcile",),
    "tolerance": ("reconcile",),
}
_LISTS = {"proof": "spot", "cue-sheet": "music"}


def configure(parser: argparse.ArgumentParser) -> None:
    usual = Options()
    parser.add_argument("report", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    add_filter_options(parser)
    parser.add_argument("--format", choices=[*FORMATS, "html"], default="table", help="html is a printable page")
    parser.add_argument("--by", choices=get_args(By), help="default: day for airplay without --group, else total")
    grouped = "make airplay a chart of these fields or tags, such as isrc or artist,market; other reports take tags"
    parser.add_argument("--group", action="append", default=[], type=printable, metavar="A,B", help=grouped)
    parser.add_argument("--top", type=int, metavar="N", help="only so many rows of a chart, for each period")
    parser.add_argument("--layout", metavar="NAME", help="give it the columns of a [[layout]] in the config")
    shorter = "shorter music is totalled apart (default: %(default)g)"
    parser.add_argument("--min-seconds", type=float, default=usual.min_seconds, metavar="S", help=shorter)
    parser.add_argument("--detail", action="store_true", help="uptime, content: list each outage or stretch of air")
    bundle = "proof: write the page, its clips and their checksums to a new folder or .zip file"
    parser.add_argument("--bundle", type=Path, metavar="PATH", help=bundle)
    orders = parser.add_argument_group("reconcile")
    orders.add_argument("--schedule", type=Path, metavar="FILE", help="the orders, as CSV, xlsx, xls or ods")
    add_encoding_option(orders, "a schedule in CSV")
    orders.add_argument(
        "--hold", action="store_true", help="keep the air in the windows of missed orders past its expiry"
    )
    add_author_option(parser)
    orders.add_argument("--date-order", choices=get_args(DateOrder), help="how to read a date such as 03/04/2026")
    single = f"how far a spot may be from a time that has no window (default: {usual.tolerance_minutes:g})"
    orders.add_argument("--tolerance", type=float, metavar="MINUTES", help=single)


def run(arguments: argparse.Namespace) -> int:
    for name, kinds in _ONLY_FOR.items():
        if getattr(arguments, name) and arguments.report not in kinds:
            raise UsageError(f"--{name.replace('_', '-')} is for {' and '.join(kinds)}, not {arguments.report}")
    if arguments.by and arguments.detail:
        raise UsageError("--detail lists each stretch of time, so it does not go with --by")
    filter = chosen_filter(arguments)
    if filter.kind and filter.kind != (listed := _LISTS.get(arguments.report, filter.kind)):
        raise UsageError(f"{arguments.report} lists only the kind {listed}, not {filter.kind}")
    if arguments.bundle and (arguments.layout or arguments.group):
        raise UsageError("--bundle goes with neither --layout nor --group")
    config = load_config(arguments.config, arguments.data)
    options = Options(
        filter=filter,
        columns=chosen_columns(arguments),
        by=arguments.by,
        dayparts=dayparts_of(config.dayparts),
        group=tuple(name.strip() for names in arguments.group for name in names.split(",") if name.strip()),
        top=arguments.top,
        layout=config.layout(arguments.layout) if arguments.layout else None,
        min_seconds=arguments.min_seconds,
        detail=arguments.detail,
        schedule=arguments.schedule,
        encoding=arguments.encoding,
        date_order=arguments.date_order,
        tolerance_minutes=Options().tolerance_minutes if arguments.tolerance is None else arguments.tolerance,
    )
    data = data_to_read(arguments)
    if arguments.report == "relays":
        catch_up_now(arguments)
    with Journal(data, create=False) as journal:
        if arguments.bundle:
            from monitor.reports.bundle import write_bundle  # It loads the audio codecs.

            statement = write_bundle(data, journal, options, arguments.bundle)
            use_utf8()
            print(*map(plain_line, statement), sep="\n")
            return 0
        report = make_report(data, journal, arguments.report, options)
        if arguments.format == "html":
            use_utf8()
            sys.stdout.writelines(printable_page(report))
            sentences = report.advice()
        else:
            columns = report.brief_columns if arguments.format == "table" else report.columns
            print_rows(report.rows, columns, arguments.format, separator=report.separator)
            sentences = [*report.statement(), *report.advice()]
        sentences += _hold_or_offer(journal, report, chosen_author(arguments) if arguments.hold else None)
    if arguments.format == "table":
        print("", *map(plain_line, sentences), sep="\n")
    elif sentences:  # Standard output holds the rows or the page alone, so that it can be read or sent as it is.
        print(*map(plain_line, sentences), sep="\n", file=sys.stderr)
    return 0


def _hold_or_offer(journal: Journal, report: Report, author: str | None) -> list[str]:
    """Hold the evidence in the author's name, or without one say how to."""
    if author:
        holds = hold_evidence(journal, report, author)
        return [
            f"On hold: the air of the missed orders, in {counted(len(holds), 'window')}. `airtally hold` lists them."
        ]
    if windows := unheld_windows(journal, report):
        return [f"To keep the air of the missed orders as evidence ({counted(windows, 'window')}), add --hold."]
    return []
