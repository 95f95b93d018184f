"""Made-up air for the ledger, the queries and the reports: sightings without audio."""

import json
import secrets
from dataclasses import replace

from monitor.ledger import AirLog, Ledger, Run
from monitor.recognition.sighting import Sighting
from store.index.records import Reference

EVERYTHING = 1 << 30

SONG = Reference("song", "music", 200.0, {"title": "A Song", "artist": "Björk", "isrc": "ZZAAA2600001"})
SPOT = Reference(
    "spot-a", "spot", 30.0, {"title": "Sale", "advertiser": "Acme", "campaign": "Spring", "ad_id": "ACME1"}
)
OTHER_VERSION = replace(SPOT, id="spot-b", metadata={**SPOT.metadata, "title": "Last days", "ad_id": "ACME2"})


def sighting(reference, start, end=None, *, offset=0.0, state="ended", number=1, **more):
    """`offset` is where in the reference it begins. Without an `end` it runs to the reference's."""
    end = start + reference.duration_s - offset if end is None else end
    coverage = (end - start) / reference.duration_s
    values = {"coverage": coverage, "complete": coverage > 0.97, "speed": 1.0, "pitch": 1.0, "confidence": 0.99}
    return Sighting(number, state, reference, start, end, start + 2, offset, offset + end - start, **values | more)


def air(journal, stream, reference, start, seconds=None, **more):
    """Put one final play on record, and return it."""
    run = Run(secrets.token_hex(6), stream, start - 100)
    Ledger(journal).observe(run, [sighting(reference, start, seconds and start + seconds, **more)])
    return next(play for play in journal.plays.overlapping(stream, start, start) if play.run == run.id)


def monitor(journal, stream, start, end, outages=(), searched=EVERYTHING):
    """Put a stretch on record as monitored, but for `outages`, each a start, an end and a cause."""
    air_log = AirLog(journal)
    for down, up, cause in outages:
        air_log.heard(stream, start, down, searched)
        air_log.down(stream, cause)
        start = up
    air_log.heard(stream, start, end, searched)


def events(journal, prefix=""):
    bodies = [json.loads(event.body) for event in journal.events.after(0, 1_000_000)]
    return [body for body in bodies if body["type"].startswith(prefix)]
