"""Proof of play to send to a customer: the page, its rows as CSV, a clip of each airing, and their checksums."""

import hashlib
import secrets
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from monitor.archive import NotHeldError
from monitor.archive.clips import write_clip
from monitor.queries.columns import projected
from monitor.reports import Options, make_report, printable_page
from monitor.reports.wording import counted
from monitor.tabular import BYTE_ORDER_MARK, Row, render
from store.errors import AirtallyError
from store.journal import Journal


def write_bundle(data_dir: Path, journal: Journal, options: Options, path: Path) -> list[str]:
    """Make a folder, or a zip file if `path` ends in `.zip`, and return the report's statement.

    It appears whole or not at all, and replaces nothing.
    """
    as_zip = path.suffix.lower() == ".zip"
    if path.exists() and (as_zip or not path.is_dir() or any(path.iterdir())):
        raise AirtallyError(f"{path}: it already exists, and a bundle replaces nothing")
    shown = make_report(data_dir, journal, "proof", options)
    whole = make_report(data_dir, journal, "proof", replace(options, columns=()))
    work = path.absolute().parent / f".bundle-{secrets.token_hex(4)}"
    folder = work / "proof"
    (folder / "clips").mkdir(parents=True)
    try:
        rows = [{**row, "clip": _clip(data_dir, row, folder)} for row in whole.rows]
        clips = sum(row["clip"] is not None for row in rows)
        statement = [*whole.statement(), f"Clips: {clips:,} of {counted(len(rows), 'airing')}."]
        if clips < len(rows):
            statement.append("The recorded air does not hold the others.")
        columns, brief = (tuple(dict.fromkeys([*names, "clip"])) for names in (shown.columns, shown.brief_columns))
        page = replace(shown, brief_columns=brief, rows=projected(rows, brief), statement=lambda: statement)
        (folder / "index.html").write_text("".join(printable_page(page)), "utf-8")
        table = "".join(render(projected(rows, columns), columns, "csv"))
        (folder / "proof.csv").write_text(BYTE_ORDER_MARK + table, "utf-8", newline="")
        _write_checksums(folder)
        made = Path(shutil.make_archive(str(folder), "zip", folder)) if as_zip else folder
        made.rename(path)
    finally:
        shutil.rmtree(work)
    return statement


def _clip(data_dir: Path, row: Row, folder: Path) -> str | None:
    start, end = (datetime.fromisoformat(row[edge]) for edge in ("start", "end"))
    stem = folder / "clips" / f"{start:%Y%m%d-%H%M%S}-{row['id']}"
    try:
        written = write_clip(data_dir, row["stream"], start.timestamp(), end.timestamp(), stem)
    except NotHeldError:
        return None
    return written.relative_to(folder).as_posix()


def _write_checksums(folder: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    lines = [
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(folder).as_posix()}\n"
        for file in sorted(folder.rglob("*"))
        if file.is_file()
    ]
    (folder / "SHA256SUMS").write_text("".join(lines))
