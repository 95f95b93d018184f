"""The discoveries that wait for a decision, as the command line, the API and the events give them."""

from collections import Counter
from collections.abc import Iterator
from typing import TypedDict

from monitor.base.instants import rfc3339
from monitor.queries.content import content_seconds
from monitor.queries.plays import Selection
from store.index.records import Kind
from store.journal import Journal
from store.journal.discoveries import Discovery, Repeat
from store.journal.records import CONTENTS, AirContent, Play

LONGEST_SPOTS_S = 95.0
"""Three spots in a row. What is longer is taken for a song, of which a part is no other thing."""

_SAMPLED_AIRINGS = 12
_TITLE_EARLY_S = 15.0


class RepeatData(TypedDict):
    stream: str
    start: str
    end: str


class DiscoveryData(TypedDict):
    """Something that is not in the catalogue, and has aired more than once."""

    id: str
    seconds: float
    content: AirContent | None
    """What most of it holds, or null if its air has no labels."""
    likely_kind: Kind
    title: str | None
    """What the stations most often said they were playing."""
    count: int
    streams: list[str]
    first: str
    last: str
    airings: list[RepeatData]


def may_be_a_bed(play: Play) -> bool:
    """Whether a play may be only the music under an unknown spot, or may span a break in which it did not sound."""
    short = min(play.end - play.start, play.coverage * play.reference.duration_s) <= LONGEST_SPOTS_S
    return play.reference.kind == "music" and play.status == "final" and short and not play.within


def undecided(selection: Selection, *, dismissed: bool = False) -> Iterator[tuple[Discovery, list[Repeat]]]:
    """Those with an airing in the selection, the most aired first, each with all its airings."""
    journal, counts = selection.journal, selection.journal.discoveries.counts()
    listed = journal.discoveries.in_state("dismissed") if dismissed else journal.discoveries.in_state("new", "open")
    for discovery in sorted(listed, key=lambda each: (-counts.get(each.id, 0), each.found_at, each.id)):
        repeats = journal.discoveries.repeats_of(discovery.id)
        chosen = any(each.start in selection.windows.get(each.stream, ()) for each in repeats)
        if chosen and not any(_was_billed(journal, discovery, each) for each in (repeats[0], repeats[-1])):
            yield discovery, repeats


def _was_billed(journal: Journal, discovery: Discovery, repeat: Repeat) -> bool:
    """Whether it has reached the catalogue by another way."""
    return any(
        play.status == "final"
        and min(play.end, repeat.end) - max(play.start, repeat.start) > 0.8 * (repeat.end - repeat.start)
        and (not may_be_a_bed(play) or play.reference.duration_s < 1.2 * discovery.seconds)
        for play in journal.plays.overlapping(repeat.stream, repeat.start, repeat.end)
    )


def discovery_data(journal: Journal, discovery: Discovery, repeats: list[Repeat]) -> DiscoveryData:
    zones, content = journal.streams.zones(), content_of(journal, repeats)
    airings: list[RepeatData] = [
        {"stream": r.stream, "start": rfc3339(r.start, zones[r.stream]), "end": rfc3339(r.end, zones[r.stream])}
        for r in repeats
    ]
    return {
        "id": discovery.id,
        "seconds": round(discovery.seconds, 2),
        "content": content,
        "likely_kind": likely_kind(discovery.seconds, content),
        "title": _title(journal, repeats),
        "count": len(repeats),
        "streams": [stream for stream, _ in Counter(each.stream for each in repeats).most_common()],
        "first": airings[0]["start"],
        "last": airings[-1]["start"],
        "airings": airings,
    }


def likely_kind(seconds: float, content: AirContent | None) -> Kind:
    return "music" if seconds > LONGEST_SPOTS_S or (content == "music" and seconds > 62) else "spot"


def content_of(journal: Journal, repeats: list[Repeat]) -> AirContent | None:
    """What most of the latest airings' air holds."""
    sampled = [content_seconds(journal, each.stream, each.start, each.end) for each in repeats[-_SAMPLED_AIRINGS:]]
    totals = {content: sum(seconds[content] for seconds in sampled) for content in CONTENTS}
    return max(totals, key=totals.__getitem__) if any(totals.values()) else None


def _title(journal: Journal, repeats: list[Repeat]) -> str | None:
    """A title counts if it was sent as the airing began. One that was only still in force belongs to something else."""
    titles = Counter[str]()
    for each in repeats[-_SAMPLED_AIRINGS:]:
        middle = (each.start + each.end) / 2
        titles.update(
            t.title
            for t in journal.air.titles(each.stream, middle, middle)
            if t.start > each.start - _TITLE_EARLY_S and t.title
        )
    return next((title for title, _ in titles.most_common(1)), None)
