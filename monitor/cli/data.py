"""The data folder of a command that only reads it."""

import argparse
import sys
from pathlib import Path

from monitor.config import load_config


def data_to_read(arguments: argparse.Namespace) -> Path:
    """A folder that is not there reads as empty, so a mistyped one must not pass in silence."""
    data = load_config(arguments.config, arguments.data).data
    if not data.is_dir():
        print(f"airtally: warning: there is no data folder at {data}", file=sys.stderr)
    return data
