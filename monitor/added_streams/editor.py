"""Adding, changing and removing streams, and joining them to those of the config."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from monitor.added_streams.settings import Settings, StreamChange, as_stream, changed
from monitor.config.section import suggestion
from monitor.config.streams import StreamConfig
from store.errors import AirtallyError, UsageError
from store.journal import Journal
from store.journal.added_streams import AddedStream
from store.journal.streams import Retention

MOST_STREAMS = 10_000


class UnknownStreamError(AirtallyError):
    """No stream was added under this name."""


class StreamNameTakenError(AirtallyError):
    """The name is that of a stream which must not be changed in this way."""


@dataclass(frozen=True, slots=True)
class SavedStream:
    stream: StreamConfig
    outcome: Literal["added", "changed", "unchanged"]
    dropped: list[str]
    """The keys of the login that were dropped, because the stream has another server now."""


class StreamEditor:
    """The config's streams, which are `configured`, can be neither changed nor removed."""

    def __init__(self, journal: Journal, configured: Iterable[StreamConfig], author: str) -> None:
        self._journal, self._author = journal, author
        self._configured = {stream.name for stream in configured}
        self._added = {row.name for row in journal.added_streams.all()}
        self._spellings = {_spelling(name): name for name in (*journal.streams.zones(), *self._configured)}

    def add(self, name: str, change: StreamChange) -> SavedStream:
        if name in self._added:
            raise StreamNameTakenError(f"there is already a stream named {name!r}")
        return self.save(name, change)

    def edit(self, name: str, change: StreamChange) -> SavedStream:
        self._check_added(name)
        return self.save(name, change)

    def save(self, name: str, change: StreamChange) -> SavedStream:
        """Add a stream, or change it if it was added before."""
        self._check_not_configured(name)
        with self._journal.transaction():
            before = _settings(self._journal.added_streams.get(name))
            if not before:
                self._check_new(name)
            after, dropped = changed(before, change)
            stream = as_stream(name, after)
            if stream.same_as and stream.same_as not in self._spellings.values():
                raise UsageError(f"same_as: there is no stream {stream.same_as!r}; add that one first")
            with suppress(UsageError):  # A new stream has no valid settings to compare with.
                if stream == as_stream(name, before):
                    return SavedStream(stream, "unchanged", [])
            self._journal.added_streams.save(name, msgspec.json.encode(after).decode(), self._author)
            declare_streams(self._journal, [stream])
        self._added.add(name)
        self._spellings[_spelling(name)] = name
        return SavedStream(stream, "changed" if before else "added", dropped)

    def remove(self, names: Sequence[str]) -> None:
        """Remove all of these or none. Their plays, their air, their tags and their retention stay."""
        with self._journal.transaction():
            for name in names:
                self._check_added(name)
                self._journal.added_streams.remove(name)
        self._added.difference_update(names)

    def check_spelling(self, name: str) -> None:
        """Refuse a new name that is another spelling of a known one, since it would split a stream's plays."""
        known = self._spellings.get(_spelling(name), name)
        if known != name and name not in self._journal.streams.numbers():
            raise StreamNameTakenError(f"{name!r} differs only in case or spacing from the stream {known!r}")

    def _check_added(self, name: str) -> None:
        if name not in self._added:
            self._check_not_configured(name)
            raise UnknownStreamError(f"no stream was added as {name!r}{suggestion(name, self._added)}")

    def _check_not_configured(self, name: str) -> None:
        if name in self._configured:
            raise StreamNameTakenError(f"{name!r} is in the config, and can be changed only there")

    def _check_new(self, name: str) -> None:
        if name != name.strip() or not name.strip(".") or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
            raise UsageError("a stream's name is one line of text, without spaces around it, and not only dots")
        self.check_spelling(name)
        if len(self._added) >= MOST_STREAMS:
            raise UsageError(f"at most {MOST_STREAMS:,} streams can be added")


def stream_of(row: AddedStream) -> StreamConfig:
    try:
        return as_stream(row.name, _settings(row))
    except UsageError as error:  # It was checked when it was saved, but perhaps on a machine with other time zones.
        raise UsageError(f"the added stream {row.name!r}: {error}") from None


def all_streams(journal: Journal, configured: Sequence[StreamConfig]) -> list[StreamConfig]:
    """The config's streams and then the added ones, paused or not. The config wins a name that both have."""
    taken = {stream.name for stream in configured}
    return [*configured, *(stream_of(row) for row in journal.added_streams.all() if row.name not in taken)]


def stream_to_try(journal: Journal, name: str, change: StreamChange) -> StreamConfig:
    """The stream as it would be if this were saved."""
    return as_stream(name or "trial", changed(_settings(journal.added_streams.get(name)), change)[0])


def declare_streams(journal: Journal, streams: Iterable[StreamConfig]) -> None:
    """Put on record what reports and the archive need to know of streams, also after those are gone."""
    with journal.transaction():
        for stream in streams:
            retention = Retention(stream.archive_days, stream.clip_days)
            journal.streams.declare(stream.name, stream.timezone, stream.tags, retention)


def _settings(row: AddedStream | None) -> Settings:
    return msgspec.json.decode(row.settings, type=Settings) if row else {}


def _spelling(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
