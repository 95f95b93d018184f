"""The journal as a scope shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from store.index.records import STANDARD_METADATA, Kind, Reference
from store.journal.air import Air
from store.journal.database import Database
from store.journal.impairments import Impairments
from store.journal.journal import Journal
from store.journal.plays import Plays
from store.journal.records import LEDGER_AUTHOR, UNNAMED_AUTHOR, Amendment, Impaired, Play, Stretch, Title
from store.journal.scope import OutOfScopeError, Scope, shown_reason, standard_fields
from store.journal.streams import Streams, Zone

_ROUNDING_S = 0.002  # Addresses hold times to the millisecond.


def within(journal: Journal, scope: Scope) -> Journal:
    """A view for reading, on the same connection, in which nothing outside the scope exists."""
    return _ScopedJournal(journal, scope) if scope else journal


def owns_air(play: Play, start: float, end: float) -> bool:
    """Whether a play lets its customer hear this air. That of one that was retracted or is false is somebody else's."""
    return play.status in ("open", "final") and play.start - _ROUNDING_S <= start and end <= play.end + _ROUNDING_S


class Withholding:
    """Whatever such a view was not given is refused, so that a part which is added later is closed to scopes."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else OutOfScopeError()


class _ScopedJournal(Journal, Withholding):
    def __init__(self, whole: Journal, scope: Scope) -> None:
        self.scope = scope
        self.database = whole.database  # For `Selection`, which puts the scope into its SQL.
        self.closings = whole.closings
        self.streams = _ScopedStreams(whole.database, scope)
        self.plays = _ScopedPlays(whole.database, scope)
        self.air = _ScopedAir(whole.database, scope)
        self.impairments = _ScopedImpairments(whole.database, scope)


class _ScopedStreams(Streams):
    def __init__(self, database: Database, scope: Scope) -> None:
        super().__init__(database)
        self._scope = scope

    def zones(self) -> dict[str, Zone]:
        return {name: zone for name, zone in super().zones().items() if self._scope.holds_stream(name)}

    def tags(self) -> dict[str, dict[str, str]]:
        """They are a sheet's own columns too."""
        return {}


class _ScopedAir(Air):
    def __init__(self, database: Database, scope: Scope) -> None:
        super().__init__(database)
        self._scope = scope

    def titles(self, stream: str, start: float, end: float) -> list[Title]:
        """A station's own titles also name what aired before and after."""
        return [] if self._scope.owners else super().titles(stream, start, end)

    def stretches(self, stream: str, start: float, end: float) -> list[Stretch]:
        """The labels show where other advertisers' spots are."""
        return [] if self._scope.owners else super().stretches(stream, start, end)


class _ScopedImpairments(Impairments):
    def __init__(self, database: Database, scope: Scope) -> None:
        super().__init__(database)
        self._scope = scope

    def lasting(self) -> dict[str, list[Impaired]]:
        return {name: found for name, found in super().lasting().items() if self._scope.holds_stream(name)}


class _ScopedPlays(Plays):
    def __init__(self, database: Database, scope: Scope) -> None:
        super().__init__(database)
        self._scope = scope

    def _select(self, table: str, condition: str, *parameters: object, **options: Any) -> Iterator[Play]:
        """Every play that is read passes through here."""
        plays = super()._select(table, condition, *parameters, **options)
        return map(self._scope.shown_play, filter(self._scope.holds_play, plays))

    def metadata_names(self) -> list[str]:
        return [name for name in super().metadata_names() if name in STANDARD_METADATA]

    def editions(self, numbers: Sequence[int]) -> tuple[list[str], list[Kind], list[dict[str, str]]]:
        ids, kinds, metadata = super().editions(numbers)
        if not all(map(self._scope.holds_metadata, metadata)):  # A query has left the scope out.
            raise OutOfScopeError
        return ids, kinds, [standard_fields(each) for each in metadata]

    def references(self, kind: Kind) -> Iterator[Reference]:
        raise OutOfScopeError

    def amendments(self, id: str) -> list[Amendment]:
        """That a play was amended, when and how, but not by whom or in what words."""
        return [
            replace(
                entry,
                reason=shown_reason(entry.action),
                author=entry.author if entry.author == LEDGER_AUTHOR else UNNAMED_AUTHOR,
                before=self._shown_before(entry.before),
            )
            for entry in super().amendments(id)
        ]

    def _shown_before(self, play: Play) -> Play:
        if self._scope.holds_play(play):
            return self._scope.shown_play(play)
        return self._scope.shown_play(replace(play, reference=Reference("", play.reference.kind, 0.0, {})))
