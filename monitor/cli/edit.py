"""`airtally edit`: a reference's kind and metadata."""

import argparse
import sys

from monitor.base.instants import parse_moment
from monitor.catalogue import Catalogue
from monitor.catalogue.finding import printable
from monitor.catalogue.metadata import field_named
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.filters import Once
from monitor.config import load_config
from store.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", type=printable, metavar="ID", help="as `airtally list` shows it")
    values = "such as advertiser=Acme; an empty value removes the field"
    parser.add_argument("values", nargs="*", type=printable, metavar="FIELD=VALUE", help=values)
    parser.add_argument("--kind", action=Once, choices=["music", "spot"])
    add_since_option(parser)
    add_author_option(parser)


def add_since_option(parser: argparse.ArgumentParser) -> None:
    since = "changed values apply to the plays from this date or time on (default: from now)"
    parser.add_argument("--since", action=Once, metavar="WHEN", help=since)


def run(arguments: argparse.Namespace) -> int:
    values: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in arguments.values):
        if not (name.strip() and equals):
            raise UsageError(f"{name + equals + value!r} is not FIELD=VALUE")
        if name.strip().casefold() in ("id", "kind"):
            raise UsageError("the id cannot be edited, and the kind is set with --kind")
        if values.setdefault(field_named(name), value) != value:
            raise UsageError(f"{name} is given twice")
    if not (values or arguments.kind or arguments.since):
        raise UsageError("give a FIELD=VALUE, --kind or --since")
    catalogue = Catalogue(load_config(arguments.config, arguments.data).data, author=chosen_author(arguments))
    since = parse_moment(arguments.since) if arguments.since else None
    edited = catalogue.edit(arguments.id, kind=arguments.kind, values=values, since=since)
    for note in edited.notes:
        print(f"airtally: warning: {edited.reference.id} {note}", file=sys.stderr)
    print(f"{edited.change}; past plays amended: {edited.amended_plays:,}")
    return 0
