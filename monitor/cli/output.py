"""The `--format` option, and printing a listing in it."""

import argparse
import os
import stat
import sys
from collections.abc import Iterable, Sequence

from monitor.tabular import BYTE_ORDER_MARK, FORMATS, Format, Row, render


def add_format_option(
    parser: argparse.ArgumentParser, default: Format | None = "table", help: str = "default: table"
) -> None:
    parser.add_argument("--format", choices=FORMATS, default=default, help=help)


def print_rows(rows: Iterable[Row], columns: Sequence[str], format: Format, *, live: bool = False) -> None:
    """Print rows as they are made. With `live`, each JSON line is flushed without waiting for further rows."""
    if format == "csv" and _starts_a_file():
        sys.stdout.write(BYTE_ORDER_MARK)
    for group in ([row] for row in rows) if live and format == "jsonl" else [rows]:
        sys.stdout.writelines(render(group, columns, format))
        sys.stdout.flush()


def _starts_a_file() -> bool:
    """A file is probably bound for a spreadsheet, and a pipe for a program, which a byte order mark would confuse."""
    if sys.stdout is not sys.__stdout__:
        return False
    status = os.fstat(sys.stdout.fileno())
    return stat.S_ISREG(status.st_mode) and status.st_size == 0
