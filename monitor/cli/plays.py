"""`airtally plays`: list the journal's plays."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from monitor.cli.data import data_to_read
from monitor.cli.filters import add_filter_options, chosen_columns, chosen_filter, note_unknown_streams
from monitor.cli.output import add_format_option, print_rows
from monitor.ledger.play_data import PLAY_COLUMNS
from monitor.queries import Selection
from monitor.queries.changes import closing_cautions
from monitor.queries.columns import projected, resolve_columns
from monitor.sheets.tabular import Row
from store.journal import Journal
from store.journal.records import PlayStatus

_TABLE_COLUMNS = ("start", "seconds", "stream", "reference", "title", "artist", "kind", "complete", "interrupted", "id")


def configure(parser: argparse.ArgumentParser) -> None:
    add_filter_options(parser)
    statuses = [*get_args(PlayStatus), "all"]
    parser.add_argument("--status", action="append", default=[], choices=statuses, help="default: final")
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    statuses = (
        get_args(PlayStatus) if "all" in arguments.status else tuple(dict.fromkeys(arguments.status or ["final"]))
    )
    filter = replace(chosen_filter(arguments), statuses=statuses)
    with Journal(data_to_read(arguments), create=False) as journal:
        selection = Selection(journal, filter)
        note_unknown_streams(selection)
        for caution in (*selection.cautions(), *closing_cautions(selection)):
            print(f"airtally: warning: {caution}", file=sys.stderr)
        rows: Iterable[Row] = map(selection.data, selection)
        if columns := resolve_columns(journal, chosen_columns(arguments), PLAY_COLUMNS):
            rows = projected(rows, columns, journal.streams.tags())
        elif arguments.format == "table":
            columns = (*_TABLE_COLUMNS, "status") if len(statuses) > 1 else _TABLE_COLUMNS
        print_rows(rows, columns or PLAY_COLUMNS, arguments.format)
    return 0
