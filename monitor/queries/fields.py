"""Finding what the name of a field means: something of a play's reference, or of its stream."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Literal, NamedTuple

from monitor.catalogue.metadata import FIELDS, checked_kind, field_named, isrc_code
from monitor.config.section import suggestion
from monitor.config.streams import TAG_PREFIX, tag_name
from monitor.queries.filter import Filter, sole_kind
from monitor.sheets import column_key
from store.errors import AirtallyError, UsageError
from store.journal import Journal

METADATA_PREFIX = "metadata:"

_MOST_CONDITIONS = 200
_OWN = ("stream", "reference", "kind")


class Field(NamedTuple):
    source: Literal["own", "metadata", "tag"]
    name: str


def find_field(journal: Journal, text: str, further: Collection[str] = ()) -> Field:
    """The field that a user means, however it is spelled. `further` are more names that the caller knows itself."""
    tags = {column_key(name): Field("tag", name) for tags in journal.streams.tags().values() for name in tags}
    standard = [name for name in FIELDS if not name.startswith("valid_")]
    metadata = {column_key(name): Field("metadata", name) for name in (*journal.plays.metadata_names(), *standard)}
    own = {name: Field("own", name) for name in (*_OWN, *further)} | {"station": Field("own", "stream")}
    spelled = text.strip().casefold()
    key = column_key(spelled.removeprefix(METADATA_PREFIX))
    if spelled.startswith(TAG_PREFIX):
        found = tags.get(column_key(tag_name(text)))
    elif spelled.startswith(METADATA_PREFIX):
        found = metadata.get(key)
    elif key in own or field_named(text) in standard:
        found = own.get(key) or Field("metadata", field_named(text))
    elif key in tags and key in metadata:
        choices = f"{TAG_PREFIX}{tags[key].name} or {METADATA_PREFIX}{metadata[key].name}"
        raise UsageError(f"both streams and references have a {text.strip()!r}: write {choices}")
    else:
        found = tags.get(key) or metadata.get(key)
    if found is None:
        names = dict.fromkeys(field.name for known in (own, metadata, tags) for field in known.values())
        raise UsageError(f"there is no field or tag {text.strip()!r}{suggestion(text, names)}")
    return found


def resolved(journal: Journal, filter: Filter) -> Filter:
    """The same filter with each of its `where` moved to the field that it is about."""
    if not filter.where:
        return filter
    if len(filter.where) > _MOST_CONDITIONS:
        raise UsageError(f"where can be given at most {_MOST_CONDITIONS} times")
    wanted: dict[Field, tuple[str, ...]] = defaultdict(tuple)
    for condition in filter.where:
        name, sign, value = map(str.strip, condition.partition("="))
        if not (name and sign) or name[-1] in "!<>":
            raise UsageError(f"where is {condition!r}, but needs a field and a value, as in market=Paris")
        field = find_field(journal, name)
        wanted[field] += ((field == ("metadata", "isrc") and isrc_code(value)) or value,)
    streams, references, kinds = (wanted.pop(Field("own", name), ()) for name in _OWN)
    try:
        kind = sole_kind([checked_kind(kind.casefold()) for kind in (*kinds, filter.kind) if kind is not None])
    except AirtallyError as error:
        raise UsageError(str(error)) from None
    return replace(
        filter,
        where=(),
        streams=(*filter.streams, *streams),
        references=(*filter.references, *references),
        kind=kind,
        tags=tuple((field.name, values) for field, values in wanted.items() if field.source == "tag"),
        metadata=tuple((field.name, values) for field, values in wanted.items() if field.source == "metadata"),
    )
