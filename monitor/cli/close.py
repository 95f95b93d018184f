"""`airtally close`: close billed days, reopen them, and list the closings."""

import argparse
import sys

from monitor.catalogue.finding import printable
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.data import data_to_read
from monitor.cli.entering import journal_for_deciding
from monitor.cli.filters import add_day_start_option, chosen_day_start
from monitor.cli.output import add_format_option, print_rows
from monitor.ledger.closing import close_days, parse_last_day, reopen_days
from monitor.queries.billing import ClosingData, closing_data
from store.errors import UsageError
from store.journal import Journal


def configure(parser: argparse.ArgumentParser) -> None:
    last = "the last day to close, or a month such as 2026-03; without it, the closings are listed"
    parser.add_argument("day", nargs="?", metavar="DATE", help=last)
    back = "take back the closings that include DATE, or else the one of the latest day"
    parser.add_argument("--reopen", action="store_true", help=back)
    parser.add_argument("--stream", action="append", default=[], type=printable, metavar="NAME", help="default: all")
    add_day_start_option(parser)
    parser.add_argument("--reason", default="", type=printable, metavar="TEXT", help="it stays in the journal")
    add_author_option(parser)
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    day = None if arguments.day is None else parse_last_day(arguments.day)
    streams, reason, author = arguments.stream, arguments.reason, chosen_author(arguments)
    if arguments.day_start and (arguments.reopen or day is None):
        raise UsageError("--day-start is only for closing a DATE")
    if arguments.reopen:
        with journal_for_deciding(arguments) as journal:
            closings = reopen_days(journal, day, streams, reason, author)
    elif day:
        with journal_for_deciding(arguments) as journal:
            closings = close_days(journal, day, chosen_day_start(arguments), streams, reason, author)
            _warn_of_open_plays(journal)
        if not closings:
            print(f"airtally: {day} is closed already", file=sys.stderr)
    else:
        with Journal(data_to_read(arguments), create=False) as journal:
            closings = [each for each in journal.closings.history() if not streams or each.stream in (None, *streams)]
    print_rows(map(closing_data, closings), tuple(ClosingData.__annotations__), arguments.format)
    return 0


def _warn_of_open_plays(journal: Journal) -> None:
    if count := sum(play.start < journal.closings.closed_until(play.stream) for play in journal.plays.open()):
        plays = "1 play of these days is" if count == 1 else f"{count:,} plays of these days are"
        print(f"airtally: warning: {plays} not final yet, and will count as found later", file=sys.stderr)
