"""Opening the journal for a command that finds plays in recorded air, closes days or holds air."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.added_streams.editor import declare_streams
from monitor.archive.play_mirror import mirror_plays
from monitor.cli.data import journal_to_change
from monitor.config import Config, load_config
from monitor.delivery.queues import add_queues
from store.errors import AirtallyError
from store.journal import Journal


@contextmanager
def journal_for_entering(config: Config) -> Iterator[Journal]:
    """A journal that was restored from a backup first gets back the plays that it lacks."""
    with Journal(config.data) as journal:
        declare_streams(journal, config.streams)
        add_queues(journal, config.webhooks)  # The daemon may not have run since a webhook was configured.
        _mirror(journal, config)
        yield journal
        _mirror(journal, config)


@contextmanager
def journal_for_deciding(arguments: argparse.Namespace) -> Iterator[Journal]:
    """The same for closing and holding, which an operator may do who cannot write to the recorded air."""
    config = load_config(arguments.config, arguments.data)
    with journal_to_change(arguments) as journal:
        mirrored = _mirror_or_warn(journal, config)
        yield journal
        if mirrored:
            _mirror_or_warn(journal, config)


def _mirror(journal: Journal, config: Config) -> None:
    if restored := mirror_plays(journal, config.data, config.archive):
        print(f"airtally: the journal is older than the recorded air; plays restored: {restored}", file=sys.stderr)


def _mirror_or_warn(journal: Journal, config: Config) -> bool:
    try:
        _mirror(journal, config)
    except (AirtallyError, OSError) as error:
        print(f"airtally: warning: it is left to the daemon to copy this for a restore: {error}", file=sys.stderr)
        return False
    return True
