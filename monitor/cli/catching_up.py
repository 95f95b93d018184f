"""Comparing the air that is new, before a command lists what that shows."""

import argparse

from monitor.cli.entering import journal_for_entering
from monitor.cli.progress import showing_progress
from monitor.config import load_config
from store.journal import JOURNAL_FILE


def catch_up_now(arguments: argparse.Namespace) -> None:
    # These load numba, which would double the time of every other report.
    from monitor.daemon.air_store import air_store_of
    from monitor.discovery.rounds import catch_up

    config = load_config(arguments.config, arguments.data)
    if (config.data / JOURNAL_FILE).exists():
        with journal_for_entering(config), showing_progress() as progress:
            catch_up(config, air_store_of(config), progress=progress)
