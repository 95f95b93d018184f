"""A data folder of 10 million plays, 300 streams and 100,000 references, and a server on it."""

import time
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.reports import large_journal
from store.index import Index
from store.journal import JOURNAL_FILE, Journal
from tests.support.site import Site

REFERENCES = 100_000


def build(data: Path) -> None:
    """Build whatever is missing."""
    if not (data / JOURNAL_FILE).exists():
        large_journal.build(data, references=REFERENCES)
    if not len(Index(data).snapshot()):
        large_journal.catalogue(data, REFERENCES)


def serve(data: Path, parent: Connection) -> None:
    """The daemon's server and journal thread, with a play open on every stream and no audio.

    It sends its address and token, then its CPU seconds whenever it is asked, until it is sent None.
    """
    with Journal(data) as journal:
        zones = {name: zone and str(zone) for name, zone in journal.streams.zones().items()}
        playing = {play.stream for play in journal.plays.open()}
    with Site(data, zones) as site:
        with site.journal.transaction():
            for number, name in enumerate(zones.keys() - playing, 1):
                site.broadcast(name, large_journal.reference(number), time.time() - 20, 20, ended=False)
        parent.send((site.url, site.token))
        while parent.recv():
            parent.send(time.process_time())
