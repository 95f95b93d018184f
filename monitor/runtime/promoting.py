"""The daemon's task that moves the references which have aired to the deep index."""

import asyncio
from functools import partial
from pathlib import Path

import structlog

from monitor.base.jobs import Jobs
from monitor.pipeline.promotion import make_deep, sparse_among
from monitor.runtime.status import RunningDaemon
from store.index import Index
from store.journal import Journal

log = structlog.get_logger()

_POLL_S = 2.0
_PAUSE_S = 30.0  # Every worker and node loads each change, so the plays of this long are gathered into one.
_CATCH_UP_EVENTS = 10_000  # At its start it reads so many again, since the last run may have ended before it had.


async def keep_promoting(daemon: RunningDaemon) -> None:
    data_dir, processes, seen = daemon.config.data, Jobs(), None
    try:
        while True:
            await asyncio.sleep(_POLL_S)
            try:
                ids, last = await asyncio.to_thread(_due, data_dir, seen)
                if ids:
                    await daemon.write(partial(_note, ids=ids))
                    await processes.run(partial(make_deep, data_dir, ids))
                    log.info("references have aired, and joined the deep index", references=len(ids))
                    await asyncio.sleep(_PAUSE_S)
                seen = last
            except Exception as error:  # Whatever happens here, monitoring goes on.
                log.error("cannot move references to the deep index; trying again later", cause=error)
                await asyncio.sleep(_PAUSE_S)
    finally:
        processes.close()


def _due(data_dir: Path, seen: int | None) -> tuple[list[str], int | None]:
    """The references to promote, and the number of the last event that was read for that."""
    snapshot = Index(data_dir).snapshot()
    if not snapshot.has_sparse_index:
        return [], None
    with Journal(data_dir, create=False) as journal:
        last = journal.events.last_number()
        aired = journal.events.references_played(last - _CATCH_UP_EVENTS if seen is None else seen, last)
        return list(sparse_among(snapshot, [*aired, *journal.promotions.waiting()])), last


def _note(journal: Journal, ids: list[str]) -> None:
    journal.promotions.add(ids)
