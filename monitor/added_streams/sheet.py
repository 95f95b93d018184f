"""Adding and changing streams from a sheet that has a row for each."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import available_timezones

from msgspec import Meta, Struct

from monitor.added_streams.editor import MOST_STREAMS, StreamEditor, StreamNameTakenError
from monitor.added_streams.settings import KEYS, StreamChange
from monitor.config.streams import TAG_PREFIX, tag_name
from monitor.sheets import Sheet, SheetRow, column_key, listed_places, read_sheet
from store.errors import AirtallyError, UsageError
from store.redaction import redact

_CONFIG_ONLY = ("device", "channels", "pipe", "raw", "ca_file", "sdp_file", "local_source")
_ONLY_LISTED = ("origin", "changed_by", "changed_at")
_COLUMNS = dict.fromkeys((*KEYS, *_CONFIG_ONLY, *_ONLY_LISTED), tuple[str, ...]()) | {
    "name": ("station", "station name", "stream", "stream name", "call sign", "call letters"),
    "url": ("stream url", "stream address", "stream link", "address", "link", "uri"),
    "fallback_urls": ("fallback url", "fallback", "fallbacks", "backup url", "backup urls", "backup"),
    "timezone": ("tz", "zone"),
    "archive_days": ("days", "retention", "retention days", "keep days"),
    "username": ("user", "login"),
    "password": ("pass", "pwd", "pw", "passwd"),
    "programme": ("program number", "service id"),
}
_SECRET_HEADING = re.compile(r"passw|secret|token|apikey|accesskey|streamkey")
_YES = dict.fromkeys(("true", "yes", "y", "x", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_NUMBER = re.compile(r"[-+]?[0-9]{0,9}[.,]?[0-9]{1,17}(?:[eE][-+]?[0-9]{1,2})?")
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class ImportedStreams(Struct):
    added: int
    changed: int
    unchanged: int
    errors: Annotated[list[str], Meta(description="A line for each row that was not used.")]
    notes: list[str]


def read_stream_sheet(path: Path, encoding: str | None) -> Sheet:
    sheet = read_sheet(path, _COLUMNS, [["name"]], encoding)
    if not sheet.rows:
        raise AirtallyError(f"{path}: it has no rows under its header")
    if len(sheet.rows) > MOST_STREAMS:
        raise AirtallyError(f"{path}: it has more than the limit of {MOST_STREAMS:,} streams")
    return sheet


def import_streams(editor: StreamEditor, sheet: Sheet) -> ImportedStreams:
    """Save each row's stream. An empty cell leaves its setting as it is. A bad row does not stop the others."""
    by_name: dict[str, list[SheetRow]] = defaultdict(list)
    for row in sheet.rows:
        by_name[re.sub(r"\s*[\t\r\n]\s*", " ", row.cells.get("name", ""))].append(row)
    outcomes, errors, notes = Counter[str](), [], _notes(sheet)
    for name, rows in by_name.items():
        try:
            if not name:
                raise UsageError("the name is missing")
            if any(row.cells != rows[0].cells for row in rows):
                raise UsageError("they name one stream, and they differ")
            saved = editor.save(name, _change(rows[0].cells))
        except (UsageError, StreamNameTakenError) as error:
            errors.append(f"{listed_places(row.place for row in rows)}: {error}")
            continue
        outcomes[saved.outcome] += 1
        if saved.dropped:
            notes.append(f"{name!r} has another server now, so it lost its {' and '.join(saved.dropped)}.")
    return ImportedStreams(outcomes["added"], outcomes["changed"], outcomes["unchanged"], errors, notes)


def _notes(sheet: Sheet) -> list[str]:
    own = [(column, cell) for row in sheet.rows for column, cell in row.cells.items() if column not in _COLUMNS]
    notes = list(sheet.notes)
    if sheet.titles:
        notes.append(f"Not used: {listed_places(sheet.titles)}, above the header.")
    if tags := dict.fromkeys(tag_name(column) for column, cell in own if _is_tag(column, cell)):
        notes.append(f"Taken as tags: {', '.join(tags)}.")
    return notes + [
        f"Not used: cells under {column!r}, which may hold secrets. Under {TAG_PREFIX + column!r} they would be tags."
        for column in dict.fromkeys(column for column, cell in own if not _is_tag(column, cell))
    ]


def _is_tag(column: str, cell: str) -> bool:
    """Tags are shown as they are, so one that sounds like a secret, or is an address with a path, must be asked for."""
    is_harmless = redact(cell) == cell and not _SECRET_HEADING.search(column_key(column))
    return is_harmless or column.casefold().startswith(TAG_PREFIX)


def _change(cells: dict[str, str]) -> StreamChange:
    values: dict[str, Any] = {}
    for column, cell in cells.items():
        if column in _CONFIG_ONLY:
            raise UsageError(f"only a stream of the config can have a {column}")
        if column in KEYS:
            try:
                values[column] = _READERS.get(column, str)(cell)
            except ValueError as error:
                raise UsageError(f"{column}: {error}") from None
    tags = {column: " ".join(cell.split()) for column, cell in cells.items() if column not in _COLUMNS}
    values["tags"] = values.get("tags", {}) | {
        column: value for column, value in tags.items() if _is_tag(column, value)
    }
    return StreamChange(**values)


def _number(cell: str) -> float:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").removeprefix("'")
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{cell!r} is not a plain number")
    if _PERHAPS_THOUSANDS.fullmatch(text):
        raise ValueError(f"{cell!r} may or may not be in the thousands: write it without the separator")
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


def _yes_or_no(cell: str) -> bool:
    if cell.casefold() not in _YES:
        raise ValueError(f"{cell!r} is neither yes nor no")
    return _YES[cell.casefold()]


def _pairs(cell: str, between: str, sign: str) -> dict[str, str]:
    parts = [part.partition(sign) for part in re.split(between, cell) if part.strip()]
    if not all(found for _, found, _ in parts):
        raise ValueError(f"write NAME{sign}VALUE, each on a line of its own")
    return {name.strip(): value.strip() for name, _, value in parts}


@cache
def _zones() -> dict[str, str]:
    return {zone.casefold(): zone for zone in available_timezones()}


_READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("archive_days", "clip_days", "programme", "silence_db", "silence_s", "impairment_s"), _number),
    **dict.fromkeys(("timeout_s", "retry_s", "max_lag_s"), _number),
    **dict.fromkeys(("paused", "program_date_time"), _yes_or_no),
    "track": lambda cell: _number(cell) if _NUMBER.fullmatch(cell) else cell,
    "timezone": lambda cell: _zones().get(cell.casefold().replace(" ", "_"), cell),
    "fallback_urls": lambda cell: re.split(r"[;,|]?\s+(?=\w+://)|[;|](?=\w+://)", cell),
    "headers": lambda cell: _pairs(cell, "\n", ":"),
    "tags": lambda cell: _pairs(cell, r"[;\n]", "="),
}
