"""Accepting a discovery into the catalogue, and dismissing one."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from monitor.archive import NotHeldError
from monitor.catalogue import Catalogue
from monitor.pipeline.air_store import AirStore
from monitor.pipeline.finding import SHORTEST_CLIP_S
from monitor.pipeline.look_back import enter, plan
from monitor.queries.discoveries import content_of, likely_kind
from store.errors import AirtallyError, UsageError
from store.index.records import Kind, Reference
from store.intervals import merged, seconds, within
from store.journal import Journal
from store.journal.discoveries import Discovery, Repeat
from store.journal.records import Play

_MOST_ADDED_S = 30.0
_AROUND_S = 5.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Acceptance:
    """What a discovery is to become."""

    id: str | None = None
    """Default: the discovery's own."""
    kind: Kind | None = None
    """Default: a spot if it has an advertiser, and otherwise what it sounds like."""
    metadata: Mapping[str, str]
    trim_start_s: float = 0.0
    trim_end_s: float = 0.0
    """What is cut off at each end. A negative number takes in more of the air."""


@dataclass(frozen=True, slots=True)
class Accepted:
    reference: Reference
    plays: list[Play]
    airings: int
    """How many it had as a discovery."""
    warnings: tuple[str, ...]


def cleanest(air: AirStore, discovery: Discovery, repeats: list[Repeat]) -> Repeat:
    """Of the whole airings that are still held, the one that is most like another."""
    for repeat in sorted(
        repeats, key=lambda each: (abs(each.end - each.start - discovery.seconds) > 1, each.difference)
    ):
        if seconds(air.held(repeat.stream, repeat.start, repeat.end)) > repeat.end - repeat.start - 0.2:
            return repeat
    raise NotHeldError(f"no airing of {discovery.id} is held any longer")


def accept(catalogue: Catalogue, journal: Journal, air: AirStore, id: str, wanted: Acceptance) -> Accepted:
    """Add its cleanest airing to the catalogue, and enter its past airings as plays. It can be repeated if it fails."""
    from monitor.archive.clips import write_clip

    discovery, repeats = _undecided(journal, id), journal.discoveries.repeats_of(id)
    best = cleanest(air, discovery, repeats)
    start, end = best.start + wanted.trim_start_s, best.end - wanted.trim_end_s
    if not (min(wanted.trim_start_s, wanted.trim_end_s) >= -_MOST_ADDED_S and end - start >= SHORTEST_CLIP_S):
        raise UsageError(
            f"trimming must leave {SHORTEST_CLIP_S:g} s, and may add at most {_MOST_ADDED_S:g} s at each end"
        )
    named = any(wanted.metadata.get(name, "").strip() for name in ("advertiser", "ad_id"))
    kind = wanted.kind or ("spot" if named else likely_kind(discovery.seconds, content_of(journal, repeats)))
    with tempfile.TemporaryDirectory() as folder, air.gathered(best.stream, start, end) as data:
        path = write_clip(data, best.stream, start, end, Path(folder, id), ".flac")
        added = catalogue.add_file(path, id=wanted.id or id, kind=kind, metadata=wanted.metadata, name=id)
    snapshot, plays = catalogue.index.snapshot(), dict[str, Play]()
    for stream in {repeat.stream for repeat in repeats}:
        around = merged((r.start - _AROUND_S, r.end + _AROUND_S) for r in repeats if r.stream == stream)
        spans = air.spans(stream)
        held = [part for window in around for part in within(spans, *window)]
        for job in plan(journal, stream, held, snapshot.next_number - 1, unheard=True):
            plays |= {play.id: play for play in enter(journal, air.search(job), snapshot)}
    journal.discoveries.accept(id, added.reference.id)
    own = (play for play in plays.values() if added.reference.id in (play.reference.id, *play.copies))
    return Accepted(added.reference, sorted(own, key=lambda play: play.start), len(repeats), added.warnings)


def dismiss(journal: Journal, ids: list[str], *, undo: bool = False) -> None:
    """Dismiss all of these, or none if one is unknown. With `undo` they are listed again."""
    with journal.transaction():
        for id in ids:
            _undecided(journal, id)
            journal.discoveries.set_state(id, "open" if undo else "dismissed")


def _undecided(journal: Journal, id: str) -> Discovery:
    discovery = journal.discoveries.get(id)
    if discovery.state == "accepted":
        raise AirtallyError(f"{id} was accepted already, as the reference {discovery.reference!r}")
    return discovery
