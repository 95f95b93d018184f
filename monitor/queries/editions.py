"""Turning what a filter says of references into the editions that the journal's plays point to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import msgspec

from monitor.queries.filter import Filter, has_values
from store.errors import UsageError
from store.index.manifest import folded
from store.journal.database import Database
from store.journal.scope import name_key

_MAX_WORDS = 50


@dataclass(frozen=True, slots=True)
class Editions:
    """A set of editions, as conditions in SQL on the plays `p`."""

    count: int
    of_reference: str
    """That the play has the id of one of them, which an index can look up."""
    of_edition: str
    """That the play is of one of them."""
    of_copies: str | None = None
    """A further condition, where some were chosen only for those of their plays that name a wanted id as a copy."""

    @property
    def of_play(self) -> str:
        """That the play is wanted."""
        return f"{self.of_edition} AND {self.of_copies}" if self.of_copies else self.of_edition


def listed(values: Iterable[int] | Iterable[str]) -> str:
    """A set of whole numbers or of texts in SQL. As JSON it has no limit of length, and is quick to parse."""
    literal = msgspec.json.encode(sorted(set(values))).decode().replace("'", "''")
    return f"(SELECT value FROM json_each('{literal}'))"


def matching(database: Database, filter: Filter, limit: int | None = None) -> Editions:
    """Up to `limit` of the editions that a filter lets through, with those billed in the place of a chosen copy."""
    own = list(islice(_rows(database, filter, "e.id", filter.references), limit))
    sql = f"SELECT edition FROM copies WHERE id IN {listed(filter.references)}"
    billed = [edition for (edition,) in database.rows(sql)] if filter.references else []
    others = set(_rows(database, filter, "e.number", billed)).difference(own) if billed else set()
    if not others:
        return conditions(own)
    names_a_copy = f"EXISTS (SELECT 1 FROM json_each(p.copies) WHERE value IN {listed(filter.references)})"
    return replace(conditions([*own, *others]), of_copies=f"(+{conditions(own).of_edition} OR {names_a_copy})")


def conditions(found: list[tuple[int, int]]) -> Editions:
    """The conditions for these editions, each given as its number and that of the first edition with its id."""
    return Editions(
        len(found),
        f"p.reference IN {listed(reference for _, reference in found)}",
        f"p.edition IN {listed(edition for edition, _ in found)}",
    )


def holding_words(filter: Filter) -> tuple[str, list[str | bytes]]:
    """A condition that a row of `edition_words` holds all the words of one of the searches, and its parameters."""
    groups = [sorted(set(folded(search).split()), key=len, reverse=True) for search in filter.searches or [""]]
    if max(len(groups), sum(map(len, groups))) > _MAX_WORDS:
        raise UsageError(f"a search can have at most {_MAX_WORDS} words")
    column = "coalesce(standard_words, words)" if filter.scope else "words"
    alternatives = (" AND ".join([f"instr({column}, ?)"] * len(words)) or "1" for words in groups)
    return f"({' OR '.join(alternatives)})", [word for words in groups for word in words]


def _rows(database: Database, filter: Filter, key: str, keys: Sequence[object]) -> Iterator[tuple[int, int]]:
    """The editions with the filter's kind and metadata and, if there are `keys`, one of them in the column `key`."""
    condition, parameters = holding_words(filter)
    choices = {key: keys} if keys else {}
    if filter.present_recordings and key == "e.id" and keys:
        condition += " AND e.recording = ''"
    for name, wanted in ("advertiser", filter.advertisers), ("campaign", filter.campaigns):
        if wanted:
            choices[_indexed(name)] = _spellings(database, name, wanted)
    for column, values in choices.items():
        condition += f" AND {column} IN (SELECT value FROM json_each(?))"
        parameters.append(msgspec.json.encode(values).decode())
    if owners := filter.scope.owners:
        names = {"advertiser": filter.scope.advertisers, "label": filter.scope.labels}
        owned = (f"{_indexed(field)} IN (SELECT value FROM json_each(?))" for field in owners)
        condition += f" AND ({' OR '.join(owned)})"
        parameters += (msgspec.json.encode(_spellings(database, field, names[field])).decode() for field in owners)
    for _, wanted in filter.metadata:  # The words rule out most editions before their metadata is read.
        condition += f" AND ({' OR '.join(['instr(words, ?)'] * len(wanted))})"
        parameters += (max(folded(value).split(), key=len, default=b"") for value in wanted)
    tables = "edition_words w"
    if choices or owners:
        tables = "editions e CROSS JOIN edition_words w ON w.edition = e.number"
    elif filter.kind or filter.metadata:
        tables += " CROSS JOIN editions e ON e.number = w.edition"
    if filter.kind:
        condition += " AND e.kind = ?"
        parameters.append(filter.kind)
    if not filter.metadata:
        return database.rows(f"SELECT w.edition, w.reference FROM {tables} WHERE {condition}", *parameters)
    rows = database.rows(f"SELECT w.edition, w.reference, e.metadata FROM {tables} WHERE {condition}", *parameters)
    return (row[:2] for row in rows if has_values(msgspec.json.decode(row[2]), filter.metadata))


def metadata_values(database: Database, name: str, *conditions: str) -> list[str]:
    """Each advertiser, label or campaign of the references that have played, and meet conditions on `p.edition`."""
    column = _indexed(name)
    source = f"(SELECT e.number AS edition, {column} AS value FROM editions e) p"
    sql = f"SELECT DISTINCT p.value FROM {source} WHERE {' AND '.join(['p.value NOT NULL', *conditions])}"
    return [value for (value,) in database.rows(sql)]


def _indexed(name: str) -> str:
    return f"json_extract(e.metadata, '$.{name}')"


def _spellings(database: Database, name: str, wanted: Sequence[str]) -> tuple[str, ...]:
    """The values of a field that differ from a wanted one at most in case, accents and spacing."""
    keys = set(map(name_key, wanted))
    return tuple(value for value in metadata_values(database, name) if name_key(value) in keys)
