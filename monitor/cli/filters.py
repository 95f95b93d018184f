"""The options by which `plays` and `report` choose plays and columns."""

import argparse
import sys
from dataclasses import replace
from datetime import time

from monitor.base.instants import parse_day_start, parse_moment
from monitor.catalogue.finding import printable
from monitor.queries import Filter, Selection
from monitor.queries.filter import not_blank, sole_kind


class Once(argparse.Action):
    """An option that can have only one value, so that a second one is refused and does not replace the first."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{option} is given twice")
        setattr(namespace, self.dest, value)


def add_time_options(parser: argparse.ArgumentParser) -> None:
    when = "2026-03-29 or 2026-03-29T06:00, in each stream's zone unless it has an offset"
    parser.add_argument("--from", dest="start", action=Once, metavar="WHEN", help=when)
    parser.add_argument("--to", dest="end", action=Once, metavar="WHEN", help="a bare date includes that day")
    add_day_start_option(parser)


def add_air_options(parser: argparse.ArgumentParser) -> None:
    """The options that choose air, rather than plays."""
    parser.add_argument("--stream", action="append", default=[], type=printable, metavar="NAME", help="can be repeated")
    add_time_options(parser)


def add_day_start_option(parser: argparse.ArgumentParser) -> None:
    begins = "when the broadcast day begins (default: midnight)"
    parser.add_argument("--day-start", action=Once, metavar="HH:MM", help=begins)


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    add_time_options(parser)
    group = parser.add_argument_group("filters", "One that is given twice means either value.")
    group.add_argument("--kind", action="append", default=[], choices=["music", "spot"])
    for option, metavar, help in (
        ("--stream", "NAME", None),
        ("--reference", "ID", None),
        ("--advertiser", "NAME", None),
        ("--campaign", "NAME", None),
        ("--search", "WORDS", "words in the reference's id or metadata"),
        ("--where", "FIELD=VALUE", "any field of the metadata, or a stream's tag, as in label=ECM or market=Paris"),
    ):
        group.add_argument(option, action="append", default=[], type=printable, metavar=metavar, help=help)
    late = "give closed days with what was found, amended or withdrawn after they were closed"
    parser.add_argument("--include-changes", action="store_true", help=late)
    parser.add_argument("--columns", default="", metavar="A,B", help="the columns to show, from all the metadata")


def chosen_day_start(arguments: argparse.Namespace) -> time:
    return parse_day_start(arguments.day_start) if arguments.day_start else time()


def chosen_times(arguments: argparse.Namespace) -> Filter:
    """The filter that the options of `add_time_options` make."""
    return Filter(
        start=parse_moment(arguments.start) if arguments.start else None,
        end=parse_moment(arguments.end, as_end=True) if arguments.end else None,
        day_start=chosen_day_start(arguments),
    )


def chosen_air(arguments: argparse.Namespace) -> Filter:
    """The filter that the options of `add_air_options` make."""
    return replace(chosen_times(arguments), streams=tuple(arguments.stream))


def chosen_filter(arguments: argparse.Namespace) -> Filter:
    return replace(
        chosen_times(arguments),
        streams=tuple(arguments.stream),
        references=tuple(arguments.reference),
        kind=sole_kind(arguments.kind),
        advertisers=not_blank(arguments.advertiser),
        campaigns=not_blank(arguments.campaign),
        searches=not_blank(arguments.search),
        where=not_blank(arguments.where),
        include_changes=arguments.include_changes,
    )


def chosen_columns(arguments: argparse.Namespace) -> tuple[str, ...]:
    return tuple(name.strip() for name in arguments.columns.split(",") if name.strip())


def note_unknown_streams(selection: Selection) -> None:
    for name in selection.unknown_streams:
        print(f"airtally: the journal has no stream named {name!r}", file=sys.stderr)
