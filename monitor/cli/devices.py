"""`airtally devices`: the sound cards that can record."""

import argparse
import sys

from monitor.cli.output import add_format_option, print_rows
from monitor.sheets.tabular import Row
from monitor.sources.devices import list_devices


def configure(parser: argparse.ArgumentParser) -> None:
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    rows: list[Row] = [
        {"device": device.key, "channels": device.channel_count, "rate_hz": device.rate_hz, "name": device.name}
        for device in list_devices()
    ]
    print_rows(rows, ["device", "channels", "rate_hz", "name"], arguments.format)
    if not rows:
        print("No sound card can record. One that is in use, or closed to this user, is not listed.", file=sys.stderr)
    return 0
