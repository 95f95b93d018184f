"""`airtally remove`: references out of the catalogue."""

import argparse

from monitor.catalogue import Catalogue
from monitor.config import load_config


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="as `airtally list` shows it")


def run(arguments: argparse.Namespace) -> int:
    Catalogue(load_config(arguments.config, arguments.data).data).remove(arguments.ids)
    print(f"{len(set(arguments.ids)):,} removed")
    return 0
