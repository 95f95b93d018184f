"""Who is on record as having made a change from the command line."""

import argparse
import getpass
import os

from monitor.catalogue.finding import printable
from store.journal.records import UNNAMED_AUTHOR


def add_author_option(parser: argparse.ArgumentParser) -> None:
    on_record = "who is on record as having done it (default: your login name)"
    parser.add_argument("--author", type=printable, metavar="NAME", help=on_record)


def chosen_author(arguments: argparse.Namespace) -> str:
    try:
        return printable(arguments.author or os.environ.get("SUDO_USER") or getpass.getuser())
    except (KeyError, OSError):  # In a container, a user may have only a number.
        return UNNAMED_AUTHOR
