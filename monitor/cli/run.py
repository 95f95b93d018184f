"""`airtally run`: the daemon."""

import argparse
import asyncio
from functools import partial

from msgspec.structs import replace

from monitor.base.logs import configure_logging
from monitor.config import Config, load_config
from monitor.config.http import check_listen
from monitor.daemon.daemon import Daemon
from monitor.daemon.lock import sole_daemon
from monitor.delivery.receivers import senders_of
from monitor.runtime.journal_thread import JournalThread
from store.errors import UsageError
from store.index import Index
from store.journal import Journal
from store.journal.reserve import Reserve


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--listen", metavar="HOST:PORT", help="where to serve HTTP, overriding the config's")
    parser.epilog = (
        "SIGHUP reloads the streams, webhooks, notifications, layouts and dayparts. SIGTERM or Ctrl-C stops."
    )


def run(arguments: argparse.Namespace) -> int:
    load = partial(_load, arguments)
    config = load()
    senders_of(config)  # Refuse a bad secret or catalogue before anything is stored.
    Index(config.data).snapshot()
    with (
        sole_daemon(config.data),
        Journal(config.data) as journal,
        JournalThread(journal, Reserve(config.data)) as journal_thread,
    ):
        configure_logging(config.log_level)
        asyncio.run(Daemon(config, load, journal_thread).run())
    return 0


def _load(arguments: argparse.Namespace) -> Config:
    config = load_config(arguments.config, arguments.data)
    if arguments.listen is None:
        return config
    try:
        check_listen(arguments.listen)
    except ValueError as error:
        raise UsageError(f"--{error}") from None
    return replace(config, http=replace(config.http, listen=arguments.listen))
