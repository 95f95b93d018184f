"""The options by which `plays` and `report` choose plays and columns."""

import argparse
import sys
from datetime import time

from monitor.base.instants import parse_day_start, parse_moment
from monitor.catalogue.finding import printable
from monitor.queries import Filter, Selection


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("filters")
    when = "2026-03-29 or 2026-03-29T06:00, in each stream's zone unless it has an offset"
    group.add_argument("--from", dest="start", metavar="WHEN", help=when)
    group.add_argument("--to", dest="end", metavar="WHEN", help="a bare date includes that day")
    group.add_argument("--day-start", metavar="HH:MM", help="when the broadcast day begins (default: midnight)")
    group.add_argument("--stream", action="append", default=[], type=printable, metavar="NAME", help="can be repeated")
    group.add_argument("--reference", action="append", default=[], type=printable, metavar="ID", help="can be repeated")
    group.add_argument("--kind", choices=["music", "spot"])
    group.add_argument("--advertiser", type=printable, metavar="NAME")
    group.add_argument("--campaign", type=printable, metavar="NAME")
    group.add_argument(
        "--search", default="", type=printable, metavar="WORDS", help="words in the reference's id or metadata"
    )
    parser.add_argument("--columns", default="", metavar="A,B", help="the columns to show, from all the metadata")


def chosen_filter(arguments: argparse.Namespace) -> Filter:
    return Filter(
        start=parse_moment(arguments.start) if arguments.start else None,
        end=parse_moment(arguments.end) if arguments.end else None,
        day_start=parse_day_start(arguments.day_start) if arguments.day_start else time(),
        streams=tuple(arguments.stream),
        references=tuple(arguments.reference),
        kind=arguments.kind,
        advertiser=arguments.advertiser,
        campaign=arguments.campaign,
        search=arguments.search,
    )


def chosen_columns(arguments: argparse.Namespace) -> tuple[str, ...]:
    return tuple(name.strip() for name in arguments.columns.split(",") if name.strip())


def note_unknown_streams(selection: Selection) -> None:
    for name in selection.unknown_streams:
        print(f"airtally: the journal has no stream named {name!r}", file=sys.stderr)
