"""Choosing a listing's columns from its own, from all the metadata and from the streams' tags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from monitor.config.streams import TAG_PREFIX
from monitor.sheets import column_key
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.index.records import STANDARD_METADATA
from store.journal import Journal


def resolve_columns(journal: Journal, chosen: Sequence[str], own: Sequence[str]) -> tuple[str, ...]:
    """The chosen columns under their proper names, however they were spelled."""
    tags = sorted({TAG_PREFIX + name for tags in journal.streams.tags().values() for name in tags}) if chosen else []
    names = [*tags, *journal.plays.metadata_names(), *STANDARD_METADATA, *own]
    by_key = {column_key(name.removeprefix(TAG_PREFIX)): name for name in tags}
    by_key |= {column_key(name): name for name in names}
    for name in chosen:
        if column_key(name) not in by_key:
            near = get_close_matches(name, names, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"there are {', '.join(dict.fromkeys(reversed(names)))}"
            raise UsageError(f"there is no column {name!r}: {hint}")
    return tuple(dict.fromkeys(name if name in names else by_key[column_key(name)] for name in chosen))


def projected(rows: Iterable[Row], columns: Sequence[str], tags: Mapping[str, Mapping[str, str]]) -> Iterator[Row]:
    """Rows of just these columns. What a row lacks comes from its `metadata`, or from the `tags` of its stream."""
    of_streams = {stream: {TAG_PREFIX + name: value for name, value in own.items()} for stream, own in tags.items()}
    for row in rows:
        metadata, own = row.get("metadata") or {}, of_streams.get(row.get("stream", ""), {})
        yield {name: row[name] if name in row else metadata.get(name, own.get(name)) for name in columns}
