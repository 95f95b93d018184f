"""`airtally streams`: list, import and remove the streams that are not in the config."""

import argparse
import sys
from pathlib import Path

import msgspec

from monitor.added_streams.editor import StreamEditor
from monitor.added_streams.listing import added_settings, all_settings
from monitor.added_streams.sheet import import_streams, read_stream_sheet
from monitor.catalogue.finding import printable
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.data import data_to_read, journal_to_change
from monitor.cli.encoding import add_encoding_option
from monitor.cli.output import add_format_option, print_rows
from monitor.config import Config, load_config
from monitor.config.streams import TAG_PREFIX
from monitor.sheets.tabular import plain_line
from store.errors import UsageError
from store.journal import Journal

_COLUMNS = ("name", "url", "timezone", "paused", "archive_days", "clip_days")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "import", "remove"], default="list")
    parser.add_argument("targets", nargs="*", metavar="SHEET | NAME", help="the sheet to import, or names to remove")
    parser.add_argument("--all", action="store_true", help="list the config's streams too")
    add_encoding_option(parser, "the sheet")
    add_author_option(parser)
    add_format_option(parser)
    parser.epilog = "A running daemon follows within a second. A sheet that names a stream again changes it."


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config, arguments.data)
    match arguments.action, arguments.targets:
        case "list", []:
            _list(arguments, config)
        case "import", [sheet]:
            return _import(arguments, config, Path(sheet))
        case "remove", [_, *_]:
            with journal_to_change(arguments) as journal:
                editor = StreamEditor(journal, config.streams, chosen_author(arguments))
                editor.remove(list(map(printable, arguments.targets)))
        case _:
            raise UsageError("write `streams`, `streams import SHEET` or `streams remove NAME…`")
    return 0


def _list(arguments: argparse.Namespace, config: Config) -> None:
    with Journal(data_to_read(arguments), create=False) as journal:
        if arguments.all:
            streams = all_settings(journal, config.streams)
        else:
            streams = list(map(added_settings, journal.added_streams.all()))
    rows = msgspec.to_builtins(streams)
    tags = sorted({name for stream in streams for name in stream.tags})
    for row in rows if arguments.format != "jsonl" else ():
        row |= {TAG_PREFIX + name: value for name, value in row["tags"].items()}
    columns = (*_COLUMNS, *(TAG_PREFIX + name for name in tags), *(["origin"] if arguments.all else []))
    print_rows(rows, columns, arguments.format)


def _import(arguments: argparse.Namespace, config: Config, path: Path) -> int:
    sheet = read_stream_sheet(path, arguments.encoding)
    with Journal(config.data) as journal, journal.transaction():
        result = import_streams(StreamEditor(journal, config.streams, chosen_author(arguments)), sheet)
    for line in (*result.notes, *result.errors):
        print(plain_line(f"airtally: {path}: {line}"), file=sys.stderr)
    counts = {"added": result.added, "changed": result.changed, "unchanged": result.unchanged}
    print_rows([counts | {"refused": len(result.errors)}], (*counts, "refused"), arguments.format)
    return 1 if result.errors else 0
