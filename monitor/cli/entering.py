"""Opening the journal for a command that finds plays in recorded air."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.added_streams.editor import declare_streams
from monitor.archive.play_mirror import mirror_plays
from monitor.config import Config
from store.journal import Journal


@contextmanager
def journal_for_entering(config: Config) -> Iterator[Journal]:
    """A journal that was restored from a backup first gets back the plays that it lacks."""
    with Journal(config.data) as journal:
        declare_streams(journal, config.streams)
        if restored := mirror_plays(journal, config.data, config.archive):
            print(f"airtally: the journal is older than the recorded air; plays restored: {restored}", file=sys.stderr)
        yield journal
        mirror_plays(journal, config.data, config.archive)
