"""`airtally backup`: a copy of the catalogue, the journal and the proof of play."""

import argparse
from pathlib import Path

from monitor.config import load_config
from monitor.daemon.backup import back_up


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder; to restore, use it as --data")


def run(arguments: argparse.Namespace) -> int:
    back_up(load_config(arguments.config, arguments.data).data, arguments.folder)
    print(f"backed up to {arguments.folder}")
    return 0
