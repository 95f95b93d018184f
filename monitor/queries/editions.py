"""Turning what a filter says of references into the editions that the journal's plays point to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import msgspec

from monitor.queries.filter import Filter, is_among
from store.errors import UsageError
from store.index.manifest import folded
from store.journal.database import Database

_MAX_WORDS = 50


@dataclass(frozen=True, slots=True)
class Editions:
    """Conditions in SQL on the plays `p`."""

    count: int
    of_reference: str
    of_edition: str


def listed(numbers: Iterable[int]) -> str:
    """A set of whole numbers in SQL. As JSON it has no limit of length, and is quick to parse."""
    return f"(SELECT value FROM json_each('{msgspec.json.encode(sorted(set(numbers))).decode()}'))"


def matching(database: Database, filter: Filter, limit: int | None = None) -> Editions:
    return conditions(list(islice(_rows(database, filter), limit)))


def conditions(found: list[tuple[int, int]]) -> Editions:
    """From pairs of an edition and its reference."""
    return Editions(
        len(found),
        f"p.reference IN {listed(reference for _, reference in found)}",
        f"p.edition IN {listed(edition for edition, _ in found)}",
    )


def holding_words(searches: Sequence[str]) -> tuple[str, list[str | bytes]]:
    """A condition that a row of `edition_words` holds all the words of any of these searches, and its parameters."""
    groups = [sorted(set(folded(search).split()), key=len, reverse=True) for search in searches or [""]]
    if max(len(groups), sum(map(len, groups))) > _MAX_WORDS:
        raise UsageError(f"a search can have at most {_MAX_WORDS} words")
    alternatives = (" AND ".join(["instr(words, ?)"] * len(words)) or "1" for words in groups)
    return f"({' OR '.join(alternatives)})", [word for words in groups for word in words]


def _rows(database: Database, filter: Filter) -> Iterator[tuple[int, int]]:
    condition, parameters = holding_words(filter.searches)
    choices = {"e.id": filter.references} if filter.references else {}
    for name, wanted in ("advertiser", filter.advertisers), ("campaign", filter.campaigns):
        if wanted:
            choices[_indexed(name)] = _spellings(database, name, wanted)
    for column, values in choices.items():
        condition += f" AND {column} IN (SELECT value FROM json_each(?))"
        parameters.append(msgspec.json.encode(values).decode())
    tables = "edition_words w"
    if choices:
        tables = "editions e CROSS JOIN edition_words w ON w.edition = e.number"
    elif filter.kind:
        tables += " CROSS JOIN editions e ON e.number = w.edition"
    if filter.kind:
        condition += " AND e.kind = ?"
        parameters.append(filter.kind)
    return database.rows(f"SELECT w.edition, w.reference FROM {tables} WHERE {condition}", *parameters)


def metadata_values(database: Database, name: str) -> list[str]:
    """Each advertiser, or each campaign, of the references that have played."""
    column = _indexed(name)
    return [value for (value,) in database.rows(f"SELECT DISTINCT {column} FROM editions e WHERE {column} NOT NULL")]


def _indexed(name: str) -> str:
    return f"json_extract(e.metadata, '$.{name}')"


def _spellings(database: Database, name: str, wanted: Sequence[str]) -> tuple[str, ...]:
    """The values of a field that differ from a wanted one at most in case, accents and spacing."""
    return tuple(value for value in metadata_values(database, name) if is_among(value, wanted))
