"""`airtally find`: list every airing of a clip in the recorded air."""

import argparse
import sys

from monitor.cli.data import data_to_read
from monitor.cli.filters import add_air_options, chosen_air, note_unknown_streams
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.daemon.air_store import air_store_of
from monitor.pipeline.finding import AiringData, find, read_clip
from monitor.queries import Selection
from store.intervals import seconds, within
from store.journal import Journal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording of up to ten minutes, or - for standard input")
    add_air_options(parser)
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    air = air_store_of(load_config(arguments.config, arguments.data))
    with Journal(data_to_read(arguments), create=False) as journal:
        selection = Selection(journal, chosen_air(arguments))
    note_unknown_streams(selection)
    airings = find(air, selection, read_clip(arguments.file))
    print_rows(airings, tuple(AiringData.__annotations__), arguments.format)
    held_s = sum(seconds(within(air.spans(stream), *window)) for stream, window in selection.windows.items())
    print(f"airings in {held_s / 3600:,.2f} hours of recorded air: {len(airings):,}", file=sys.stderr)
    return 0
