"""Reading the sheet that says what really played in each recording."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from monitor.catalogue.finding import AUDIO_SUFFIXES
from monitor.sheets import SheetRow, read_sheet
from store.errors import AirtallyError

COLUMNS = {
    "reference_id": ["reference"],
    "query_id": ["query", "recording"],
    "reference_begin": ["reference_start"],
    "reference_end": [],
    "query_begin": ["query_start", "start", "begin"],
    "query_end": ["end"],
}
_REQUIRED = ("reference_id", "query_id", "query_begin", "query_end")
_TIMES = ("reference_begin", "reference_end", "query_begin", "query_end")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?(\d{1,9}(?:[.,]\d*)?|\.\d+)(e[-+]?\d{1,2})?\s*s?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TruePlay:
    recording: str
    reference: str
    start_s: float
    end_s: float
    reference_start_s: float | None = None
    reference_end_s: float | None = None


class IdFinder:
    """Finds an id as a person might write it: in another letter case, or by one of its other names."""

    def __init__(self, others_by_id: Mapping[str, Iterable[str]]) -> None:
        self._ids = set(others_by_id)
        self._by_key: dict[str, set[str]] = defaultdict(set)
        for name, others in others_by_id.items():
            for spelling in (name, *others):
                self._by_key[self._key(spelling)].add(name)

    @staticmethod
    def _key(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")

    def resolve(self, written: str) -> str:
        """The id that is meant, or `written` itself if there is none."""
        if written in self._ids:
            return written
        key = self._key(written)
        stem, dot, suffix = key.rpartition(".")
        if key not in self._by_key and dot + suffix in AUDIO_SUFFIXES:
            key = stem
        meant = sorted(self._by_key.get(key, [written]))
        if len(meant) > 1:
            raise AirtallyError(f"{written!r} could mean {meant[0]!r} or {meant[1]!r}")
        return meant[0]


def read_truth(
    path: Path,
    recordings: IdFinder,
    references: IdFinder,
    encoding: str | None = None,
    tell: Callable[[str], object] = str,
) -> list[TruePlay]:
    """A row with only a `query_id` says that nothing played in that recording. A repeated row counts once.

    `tell` is given each note on how the file was read.
    """
    plays = []
    sheet = read_sheet(path, COLUMNS, [[column] for column in _REQUIRED], encoding)
    for note in sheet.notes:
        tell(f"{path}: {note}")
    rows = sheet.rows
    thousands_mark = _thousands_mark(rows)
    for row in rows:
        try:
            if row.cells.keys() & COLUMNS.keys() - {"query_id"}:
                plays.append(_true_play(row, recordings, references, thousands_mark))
        except AirtallyError as error:
            raise AirtallyError(f"{path}: {row.place}: {error}") from error
    return list(dict.fromkeys(plays))


def _true_play(row: SheetRow, recordings: IdFinder, references: IdFinder, thousands_mark: str | None) -> TruePlay:
    for column in _REQUIRED:
        if column not in row.cells:
            raise AirtallyError(f"its {column} is empty")
    times = {column: _seconds(column, row.cells[column], thousands_mark) for column in _TIMES if column in row.cells}
    if times["query_end"] <= times["query_begin"]:
        raise AirtallyError("its query_end is not after its query_begin")
    return TruePlay(
        recordings.resolve(row.cells["query_id"]),
        references.resolve(row.cells["reference_id"]),
        times["query_begin"],
        times["query_end"],
        times.get("reference_begin"),
        times.get("reference_end"),
    )


def _thousands_mark(rows: Iterable[SheetRow]) -> str | None:
    """The mark that is not this sheet's decimal mark, if any of its times shows which that is."""
    times = [row.cells[column] for row in rows for column in _TIMES if column in row.cells]
    decimal = {mark[0] for text in times if not _GROUPED.fullmatch(text) for mark in re.findall(r"[.,]\d*\D*$", text)}
    return {".": ",", ",": "."}[decimal.pop()] if len(decimal) == 1 else None


def _seconds(column: str, text: str, thousands_mark: str | None) -> float:
    if thousands_mark is None and "," in text and _GROUPED.fullmatch(text):
        raise AirtallyError(
            f"its {column} is {text!r}, whose comma may mark thousands or decimals: use a decimal point"
        )
    text = unicodedata.normalize("NFKC", text)
    parts = _TIME.fullmatch(re.sub(rf"(?<=\d)[{thousands_mark or ''}\s'’](?=\d{{3}}\b)", "", text))
    if not parts:
        raise AirtallyError(f"its {column} is {text!r}, and not seconds (83.5) or a time into the recording (0:01:23)")
    hours, minutes, seconds, exponent = parts.groups("")
    return 3600 * int(hours or 0) + 60 * int(minutes or 0) + float(seconds.replace(",", ".") + exponent)
