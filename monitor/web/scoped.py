"""What a handler is given in the place of the daemon's own parts when the visitor's token has a scope.

Each view is made of what is known to be safe, and refuses the rest. So a handler cannot forget the scope: at worst it
answers 403.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from monitor.config import Config
from monitor.config.http import Http
from monitor.pipeline.air_store import AirStore
from monitor.runtime.status import DaemonSnapshot, StreamStatus
from monitor.web.backend import Backend, DataFolder
from monitor.web.readers import Readers
from store.intervals import Interval
from store.journal import Journal
from store.journal.scope import OutOfScopeError, Scope
from store.journal.scoped import Withholding, owns_air, within

T = TypeVar("T")


def backend_within(backend: Backend, scope: Scope) -> Backend:
    return cast(Backend, _ScopedBackend(backend, scope)) if scope else backend


def snapshot_within(backend: Backend, scope: Scope) -> DaemonSnapshot:
    """The scope's streams, without their addresses, and nothing of the machines that listen to them."""
    whole = DaemonSnapshot.of(backend.daemon)
    if not scope:
        return whole
    streams = {name: _shown(status, scope) for name, status in whole.streams.items() if scope.holds_stream(name)}
    config = Config(
        data=Path(), dayparts=whole.config.dayparts, http=Http(max_upload_mb=whole.config.http.max_upload_mb)
    )
    return DaemonSnapshot(config, backend_within(backend, scope).air, streams, (), (), (), None)


def _shown(status: StreamStatus, scope: Scope) -> StreamStatus:
    sounding = {key: each for key, each in status.sounding.items() if scope.holds_metadata(each.reference.metadata)}
    return replace(status, node=None, title=None if scope.owners else status.title, sounding=sounding)


class _ScopedBackend(Withholding):
    def __init__(self, whole: Backend, scope: Scope) -> None:
        self.jobs, self.scratch, self.feed = whole.jobs, whole.scratch, whole.feed
        self.data = DataFolder(whole.data_dir, scope)
        self.readers = _ScopedReaders(whole.readers, scope)
        self.air = _ScopedAir(whole.air, self.data)


class _ScopedReaders(Withholding):
    def __init__(self, whole: Readers, scope: Scope) -> None:
        self._whole, self._scope = whole, scope

    async def read(self, query: Callable[[Journal], T]) -> T:
        return await self._whole.read(lambda journal: query(within(journal, self._scope)))


class _ScopedAir(Withholding):
    """A scope of streams alone hears all their air. One of advertisers or labels hears only its own plays."""

    def __init__(self, whole: AirStore, data: DataFolder) -> None:
        self._whole, self._data = whole, data

    def held(self, stream: str, start: float, end: float) -> list[Interval]:
        self._check(stream, start, end)
        return self._whole.held(stream, start, end)

    def gathered(self, stream: str, start: float, end: float) -> AbstractContextManager[Path]:
        self._check(stream, start, end)
        return self._whole.gathered(stream, start, end)

    def _check(self, stream: str, start: float, end: float) -> None:
        scope = self._data.scope
        if not scope.holds_stream(stream) or (scope.owners and not self._is_of_a_play(stream, start, end)):
            raise OutOfScopeError("this token hears only its own plays, without the air around them")

    def _is_of_a_play(self, stream: str, start: float, end: float) -> bool:
        with self._data.journal() as journal:
            return any(owns_air(play, start, end) for play in journal.plays.overlapping(stream, start, end))
