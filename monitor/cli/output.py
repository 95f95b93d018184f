"""The `--format` option, and printing a listing in it."""

import argparse
import io
import os
import stat
import sys
from collections.abc import Iterable, Sequence

from monitor.sheets.tabular import BYTE_ORDER_MARK, FORMATS, Format, Row, render


def add_format_option(
    parser: argparse.ArgumentParser, default: Format | None = "table", help: str = "default: table"
) -> None:
    parser.add_argument("--format", choices=FORMATS, default=default, help=help)


def print_rows(
    rows: Iterable[Row], columns: Sequence[str], format: Format, *, live: bool = False, separator: str = ","
) -> None:
    """Print rows as they are made. With `live`, each JSON line is flushed without waiting for further rows."""
    use_utf8()
    if format == "csv" and _starts_a_file():
        sys.stdout.write(BYTE_ORDER_MARK)
    for group in ([row] for row in rows) if live and format == "jsonl" else [rows]:
        sys.stdout.writelines(render(group, columns, format, separator))
        sys.stdout.flush()


def use_utf8() -> None:
    """Titles come in every script, whatever the locale of a cron job or a container."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _starts_a_file() -> bool:
    """A file is probably bound for a spreadsheet, and a pipe for a program, which a byte order mark would confuse."""
    try:
        status = os.fstat(sys.stdout.fileno())
    except io.UnsupportedOperation:  # Replaced by a program that embeds the command line.
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0
