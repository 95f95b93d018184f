"""Proof of play to send to a customer: the page, its rows as CSV, a clip of each airing, and their checksums."""

import hashlib
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path

import msgspec

from monitor.archive import NotHeldError
from monitor.archive.clips import write_clip
from monitor.queries.columns import projected
from monitor.queries.filter import is_among
from monitor.reports import Options, make_report, printable_page
from monitor.reports.wording import CHANGED_SINCE_CLOSING, counted
from monitor.sheets.tabular import BYTE_ORDER_MARK, Row, render
from store.errors import AirtallyError, UsageError
from store.journal import Journal


def write_bundle(data_dir: Path, journal: Journal, options: Options, path: Path) -> list[str]:
    """Make a folder, or a zip file if `path` ends in `.zip`, and return the report's statement and advice.

    It appears whole or not at all, replaces nothing, and holds the spots of one advertiser.
    """
    as_zip = path.suffix.lower() == ".zip"
    if path.exists() and (as_zip or not path.is_dir() or any(path.iterdir())):
        raise AirtallyError(f"{path}: it already exists, and a bundle replaces nothing")
    _check_one_advertiser(make_report(data_dir, journal, "proof", replace(options, columns=("advertiser",))).rows)
    shown = make_report(data_dir, journal, "proof", options)
    whole = make_report(data_dir, journal, "proof", replace(options, columns=()))
    work = path.absolute().parent / f".bundle-{secrets.token_hex(4)}"
    folder = work / "proof"
    try:
        (folder / "clips").mkdir(parents=True)
    except OSError as error:
        raise AirtallyError(f"{path}: {error.strerror}") from error
    try:
        spool = work / "rows.jsonl"  # The page and the table both need the rows, which may be too many for memory.
        with spool.open("wb") as file:
            airings = clips = changed = 0
            for row in whole.rows:
                clip = _clip(data_dir, row, folder) if row["clip"] else None
                file.write(msgspec.json.encode({**row, "clip": clip}) + b"\n")
                airings, clips = airings + 1, clips + (clip is not None)
                changed += CHANGED_SINCE_CLOSING in (row["remarks"] or "")
        statement = [*whole.statement(), f"Clips: {clips:,} of {counted(airings, 'airing')}."]
        if changed:
            statement.append(f"Left without a clip, as changed since the closing: {counted(changed, 'airing')}.")
        if clips + changed < airings:
            statement.append("The recorded air does not hold the others.")
        columns, brief = (tuple(dict.fromkeys([*names, "clip"])) for names in (shown.columns, shown.brief_columns))
        page = replace(shown, brief_columns=brief, rows=_spooled(spool, brief), statement=lambda: statement)
        _write(folder / "index.html", printable_page(page))
        _write(folder / "proof.csv", chain([BYTE_ORDER_MARK], render(_spooled(spool, columns), columns, "csv")))
        _write_checksums(folder)
        made = Path(shutil.make_archive(str(folder), "zip", folder)) if as_zip else folder
        made.rename(path)
    finally:
        shutil.rmtree(work)
    return [*statement, *whole.advice()]


def _check_one_advertiser(rows: Iterable[Row]) -> None:
    """A campaign's name or a search may fit the spots of several, and none may be sent another's airings."""
    names: list[str] = []
    for name in (row["advertiser"] or "" for row in rows):
        if name not in names[:1] and not is_among(name, names):
            names.append(name)
        if len(names) > 1:
            both = " and ".join(repr(name) if name else "no advertiser" for name in names)
            raise UsageError(f"a bundle is for one advertiser, and these spots are of {both}: give --advertiser")


def _clip(data_dir: Path, row: Row, folder: Path) -> str | None:
    start, end = (datetime.fromisoformat(row[edge]) for edge in ("start", "end"))
    stem = folder / "clips" / f"{start:%Y%m%d-%H%M%S}-{row['id']}"
    try:
        written = write_clip(data_dir, row["stream"], start.timestamp(), end.timestamp(), stem)
    except NotHeldError:
        return None
    return written.relative_to(folder).as_posix()


def _spooled(spool: Path, columns: Sequence[str]) -> Iterator[Row]:
    with spool.open("rb") as file:
        yield from projected(map(msgspec.json.decode, file), columns, {})


def _write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)


def _write_checksums(folder: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    lines = []
    for path in filter(Path.is_file, sorted(folder.rglob("*"))):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.relative_to(folder).as_posix()}\n")
    _write(folder / "SHA256SUMS", lines)
