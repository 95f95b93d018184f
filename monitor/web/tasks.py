"""The jobs that run in another process. What needs numba or FFmpeg is imported only there."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec

from monitor.catalogue import Added, Catalogue
from monitor.catalogue.sheet_edits import AppliedSheet
from monitor.discovery.deciding import Acceptance, Accepted, accept
from monitor.ledger.play_data import PLAY_COLUMNS, PlayData
from monitor.pipeline.air_store import AirStore
from monitor.pipeline.finding import AiringData, find, read_clip
from monitor.queries import Filter, Selection
from monitor.queries.columns import projected, resolve_columns
from monitor.reports import Options, Report, make_report, printable_page
from monitor.reports.evidence import hold_evidence, unheld_windows
from monitor.sheets.tabular import Format, Row, plain_line
from monitor.web import recorded
from monitor.web.backend import DataFolder
from monitor.web.downloads import encoded
from monitor.web.rendering import fragment
from store.index.records import Kind, Reference
from store.journal import Journal

ReportFormat = Literal["json", "jsonl", "csv", "table", "html"]

_BATCH_ROWS = 1000
_PREVIEW_ROWS = 200


def add(
    data_dir: Path,
    author: str,
    path: Path,
    name: str,
    id: str | None,
    kind: Kind | None,
    metadata: dict[str, str],
    replace: bool,
    encoding: str | None,
) -> Added:
    return Catalogue(data_dir, author=author).add_file(
        path, id=id, kind=kind, metadata=metadata, replace=replace, name=name, encoding=encoding
    )


def edit(
    data_dir: Path, author: str, id: str, kind: Kind | None, changes: Mapping[str, str | None], since: date | None
) -> Reference:
    values = {name: value or "" for name, value in changes.items()}
    return Catalogue(data_dir, author=author).edit(id, kind=kind, values=values, since=since).reference


def apply_sheet(
    data_dir: Path, author: str, path: Path, name: str, encoding: str | None, since: date | None
) -> AppliedSheet:
    return Catalogue(data_dir, author=author).apply_sheet(path, since=since, encoding=encoding, name=name)


def remove(data_dir: Path, id: str) -> None:
    Catalogue(data_dir).remove(id)


def identify(data_dir: Path, path: Path, name: str, threshold: float) -> list[PlayData]:
    from monitor.pipeline.files import catalogue_snapshot, scan_plays
    from monitor.recognition.recognizer import Matcher

    return scan_plays(Matcher(catalogue_snapshot(data_dir)), path, threshold, name=name)


def find_file(data_dir: Path, air: AirStore, filter: Filter, path: Path) -> list[AiringData]:
    with Journal(data_dir) as journal:
        return find(air, Selection(journal, filter), read_clip(path))


def find_stretch(data_dir: Path, air: AirStore, filter: Filter, clip: recorded.Clip) -> list[AiringData]:
    with tempfile.TemporaryDirectory() as folder:
        return find_file(data_dir, air, filter, recorded.cut(air, clip, Path(folder)))


def accept_discovery(data_dir: Path, air: AirStore, author: str, id: str, wanted: Acceptance) -> Accepted:
    with Journal(data_dir) as journal:
        return accept(Catalogue(data_dir, author=author), journal, air, id, wanted)


def export_plays(data: DataFolder, filter: Filter, chosen: tuple[str, ...], format: Format) -> Iterator[bytes]:
    with data.journal() as journal:
        selection = Selection(journal, filter)
        rows: Iterable[Row] = map(selection.data, selection)
        columns = resolve_columns(journal, chosen, PLAY_COLUMNS)
        yield from encoded(
            projected(rows, columns, journal.streams.tags()) if columns else rows, columns or PLAY_COLUMNS, format
        )


def export_report(data: DataFolder, kind: str, options: Options, format: ReportFormat) -> Iterator[bytes]:
    with data.journal() as journal:
        report = make_report(data.path, journal, kind, options)
        if format == "json":
            yield from _as_json(report)
        elif format == "html":
            yield from map(str.encode, printable_page(report))
        elif format == "table":
            yield from encoded(report.rows, report.brief_columns, format)
            yield "".join(
                f"\n{plain_line(sentence)}" for sentence in [*report.statement(), *report.advice(), ""]
            ).encode()
        else:
            yield from encoded(report.rows, report.columns, format, report.separator)


def bundle_proof(data: DataFolder, options: Options, folder: Path) -> Path:
    from monitor.reports.bundle import write_bundle

    with data.journal() as journal:
        write_bundle(data.path, journal, options, folder / "proof.zip")
    return folder / "proof.zip"


def preview_report(data: DataFolder, kind: str, options: Options, may_hold: bool) -> str:
    """The first rows, for the dashboard. The rest are read too, since the statement is about all of them."""
    with data.journal() as journal:
        report = make_report(data.path, journal, kind, options)
        rows = list(islice(report.rows, _PREVIEW_ROWS))
        total = len(rows) + sum(1 for _ in report.rows)
        columns = [*report.columns, *report.further_columns, *journal.plays.metadata_names()]
        unheld = unheld_windows(journal, report)
        return fragment(
            "report_preview.html",
            report=report,
            rows=rows,
            total=total,
            columns=columns,
            unheld=unheld,
            may_hold=may_hold,
        )


def draw_chart(data: DataFolder, options: Options, filters: Mapping[str, object]) -> str:
    """`filters` are those that its links to the plays carry."""
    with data.journal() as journal:
        report = make_report(data.path, journal, "airplay", options)
        rows = list(report.rows)
        return fragment(
            "chart.html", rows=rows, statement=report.statement(), kind=options.filter.kind, filters=filters
        )


def hold_missed_orders(data_dir: Path, options: Options, author: str) -> int:
    """Returns how many holds cover their air."""
    with Journal(data_dir) as journal:
        return len(hold_evidence(journal, make_report(data_dir, journal, "reconcile", options), author))


def _as_json(report: Report) -> Iterator[bytes]:
    encode = msgspec.json.encode
    rows = list(islice(report.rows, _BATCH_ROWS))
    yield encode({"title": report.title, "columns": report.columns, "items": rows}).removesuffix(b"]}")
    while rows := list(islice(report.rows, _BATCH_ROWS)):
        yield b"," + encode(rows)[1:-1]
    yield b'],"statement":%s}' % encode([*report.statement(), *report.advice()])
