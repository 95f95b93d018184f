"""Finding a command's data folder, and noticing when there is none."""

import argparse
import sys
from pathlib import Path

from monitor.config import load_config
from store.errors import AirtallyError
from store.journal import JOURNAL_FILE, Journal


def data_to_read(arguments: argparse.Namespace) -> Path:
    """A folder that is not there reads as empty, so a mistyped one must not pass in silence."""
    data = load_config(arguments.config, arguments.data).data
    if not data.is_dir():
        print(f"airtally: warning: there is no data folder at {data}", file=sys.stderr)
    return data


def journal_to_change(arguments: argparse.Namespace) -> Journal:
    """The journal of a command that would change nothing that matters in a new, empty one."""
    data = load_config(arguments.config, arguments.data).data
    if not (data / JOURNAL_FILE).exists():
        raise AirtallyError(f"there is no journal in {data}")
    return Journal(data)
