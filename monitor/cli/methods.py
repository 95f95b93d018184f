"""The options that choose a catalogue's methods."""

import argparse
from pathlib import Path

from monitor.recognition.fingerprint.registry import METHODS


def add_method_options(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--methods", type=_names, default=(), metavar="A,B", help=f"of {', '.join(METHODS)}; default: {default}"
    )
    parser.add_argument(
        "--model", type=Path, action="append", default=[], metavar="FILE", help="a model from `airtally train`"
    )


def _names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",") if name.strip()]
