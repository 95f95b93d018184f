"""The fields that a report is grouped by, and grouping the reports that list single plays or outages."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import replace

import msgspec

from monitor.config.streams import TAG_PREFIX
from monitor.queries.fields import METADATA_PREFIX, Field, find_field
from monitor.reports.report import Report, Request
from monitor.reports.wording import counted
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.journal import Journal
from store.journal.scope import name_key

GroupValues = tuple[str | None, ...]

_GROUPS_NAMED = 50
_MOST_FIELDS = 10


def group_fields(request: Request, taken: Collection[str], further: Collection[str] = ()) -> dict[str, Field]:
    """The chosen fields by their columns. A column keeps its prefix if it was asked for so, or its name is taken."""
    if len(request.options.group) > _MOST_FIELDS:
        raise UsageError(f"a report can be grouped by at most {_MOST_FIELDS} fields")
    columns: dict[str, Field] = {}
    for text in request.options.group:
        field = find_field(request.journal, text, further)
        prefix = {"own": "", "tag": TAG_PREFIX, "metadata": METADATA_PREFIX}[field.source]
        is_plain = not text.casefold().startswith(prefix) and field.name not in (*taken, *columns)
        if field not in columns.values():
            columns[field.name if is_plain else prefix + field.name] = field
    return columns


class Spellings:
    """Names that differ only in case, accents or spacing are one group, which is shown as it was first spelled."""

    def __init__(self) -> None:
        self._first: dict[bytes, str] = {}

    def of(self, value: str | None) -> str | None:
        return self._first.setdefault(name_key(value), value) if value else None


class StreamGroups:
    """What each stream has in those fields that are a stream's: its name, or a tag."""

    def __init__(self, journal: Journal, fields: Mapping[str, Field]) -> None:
        self.fields = {column: f for column, f in fields.items() if f.source == "tag" or f == ("own", "stream")}
        self._tags = journal.streams.tags()
        self._spellings = [Spellings() for _ in self.fields]

    @classmethod
    def alone(cls, request: Request, taken: Collection[str]) -> "StreamGroups":
        """For a report that cannot be grouped by anything else."""
        fields = group_fields(request, taken)
        groups = cls(request.journal, fields)
        if others := [column for column in fields if column not in groups.fields]:
            raise UsageError(f"only airplay can be grouped by {others[0]}: other reports take a stream's tags")
        return groups

    def of(self, stream: str) -> GroupValues:
        tags = self._tags.get(stream, {})
        return tuple(
            spellings.of(tags.get(field.name)) if field.source == "tag" else stream
            for field, spellings in zip(self.fields.values(), self._spellings, strict=True)
        )


def in_order(values: GroupValues) -> str:
    """A key that sorts groups by their values, with a missing value last."""
    return "\x01".join(f"a{value.casefold()}" if value else "b" for value in values)


def listed_by_group(request: Request, report: Report) -> Report:
    """The same rows with a column for each tag, one group after the other. They are sorted on disk."""
    groups, sizes = StreamGroups.alone(request, report.columns), Counter[GroupValues]()

    def keyed() -> Iterator[tuple[str, bytes]]:
        for row in report.rows:
            sizes[values := groups.of(row["stream"])] += 1
            yield in_order(values), msgspec.msgpack.encode({**dict(zip(groups.fields, values, strict=True)), **row})

    def rows() -> Iterator[Row]:
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE spooled (key TEXT, content BLOB)")
            spool.executemany("INSERT INTO spooled VALUES (?, ?)", keyed())
            for (content,) in spool.execute("SELECT content FROM spooled ORDER BY key, rowid"):
                yield msgspec.msgpack.decode(content)

    def statement() -> list[str]:
        named = [
            f"{', '.join(value or 'none' for value in values)}, {counted(sizes[values], 'row')}"
            for values in sorted(sizes, key=in_order)[:_GROUPS_NAMED]
        ]
        if len(sizes) > _GROUPS_NAMED:
            named.append(f"and {counted(len(sizes) - _GROUPS_NAMED, 'other group')}")
        return [*report.statement(), f"By {', '.join(groups.fields)}: {'; '.join(named) or 'no rows'}."]

    def led(columns: tuple[str, ...]) -> tuple[str, ...]:
        return columns and tuple(dict.fromkeys((*groups.fields, *columns)))

    return replace(
        report,
        columns=led(report.columns),
        brief_columns=led(report.brief_columns),
        printed_columns=led(report.printed_columns),
        rows=rows(),
        statement=statement,
    )
