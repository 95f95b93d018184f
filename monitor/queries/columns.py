"""Choosing a listing's columns from its own and from all the metadata."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from monitor.sheets import column_key
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.index.records import STANDARD_METADATA
from store.journal import Journal


def resolve_columns(journal: Journal, chosen: Sequence[str], own: Sequence[str]) -> tuple[str, ...]:
    """The chosen columns under their proper names, however they were spelled."""
    names = [*journal.plays.metadata_names(), *STANDARD_METADATA, *own]
    by_key = {column_key(name): name for name in names}
    for name in chosen:
        if column_key(name) not in by_key:
            near = get_close_matches(name, names, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"there are {', '.join(dict.fromkeys(reversed(names)))}"
            raise UsageError(f"there is no column {name!r}: {hint}")
    return tuple(dict.fromkeys(name if name in names else by_key[column_key(name)] for name in chosen))


def projected(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[Row]:
    """Rows of just these columns. What a row lacks comes from its `metadata`."""
    for row in rows:
        metadata = row.get("metadata") or {}
        yield {name: row[name] if name in row else metadata.get(name) for name in columns}
