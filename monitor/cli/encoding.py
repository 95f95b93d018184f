"""The `--encoding` option, for the commands that read a user's sheet."""

import argparse

from monitor.base.text import checked_encoding


def add_encoding_option(parser: "argparse._ActionsContainer", of_what: str) -> None:
    help = f"of {of_what}, such as windows-1250 (default: the likeliest)"
    parser.add_argument("--encoding", type=checked_encoding, metavar="NAME", help=help)
