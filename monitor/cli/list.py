"""`airtally list`: the catalogue's references."""

import argparse

from monitor.catalogue import Catalogue
from monitor.catalogue.metadata import FIELDS
from monitor.cli.data import data_to_read
from monitor.cli.output import add_format_option, print_rows
from monitor.sheets.tabular import Row
from store.index.records import Reference

_TABLE_FIELDS = ("title", "artist", "isrc", "advertiser", "ad_id")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="only references whose id or metadata hold all these")
    parser.add_argument("--kind", choices=["music", "spot"])
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    snapshot = Catalogue(data_to_read(arguments)).index.snapshot()
    numbers = snapshot.search(" ".join(arguments.words), arguments.kind)
    # A large catalogue would not fit in memory, so it is read once for the columns, and again for the rows.
    headed = () if arguments.format == "jsonl" else map(snapshot.reference, numbers)
    used = dict.fromkeys(name for reference in headed for name in reference.metadata)
    fields = [name for name in _TABLE_FIELDS if name in used] if arguments.format == "table" else [*FIELDS, *used]
    rows = map(_row, map(snapshot.reference, numbers))
    print_rows(rows, list(dict.fromkeys(["id", "kind", "duration", *fields])), arguments.format)
    return 0


def _row(reference: Reference) -> Row:
    own = {"id": reference.id, "kind": reference.kind, "duration": round(reference.duration_s, 3)}
    return own | dict.fromkeys(FIELDS) | reference.metadata | own | {"metadata": reference.metadata}
