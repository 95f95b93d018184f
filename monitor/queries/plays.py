"""Listing the plays that a filter lets through, a page at a time, at a cost that does not grow with the journal.

Each query names its index: which is best depends on what SQLite cannot know, such as how many references match.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import product

import msgspec

from monitor.ledger.play_data import PlayData, play_data
from monitor.queries import editions
from monitor.queries.editions import Editions, listed
from monitor.queries.fields import resolved
from monitor.queries.filter import Filter
from store.errors import UsageError
from store.intervals import Interval
from store.journal import Journal
from store.journal.plays import play_id, play_key
from store.journal.records import Play

_FEW_STREAMS = 8
"""With at most this many streams, it is quickest to read all their plays, however few of them match."""
_FEW_EDITIONS = 2000
"""With at most this many editions, it is quickest to look up each reference's plays."""
_PROBED_PLAYS = 10_000
_BATCH_PLAYS = 2000
_FAR = 1e12
_INDEXES = {"stream": "sqlite_autoindex_{}_2", "time": "{}_by_time", "reference": "{}_by_reference"}
"""The names of the indexes of a table of plays. That by stream is its primary key."""
_CURSOR = re.compile(r"(-?\d{1,12}(?:\.\d{1,20})?)_(pl_[0-7][0-9a-f]{15})")

_Key = tuple[float, int]
"""A play's place in the order of all plays: its start, then its id."""


@dataclass(frozen=True, slots=True)
class SelectionPage:
    plays: list[Play]
    next_cursor: str | None
    """Where the next page begins, if there is one."""


class Selection:
    """The plays of a journal that a filter lets through."""

    def __init__(self, journal: Journal, filter: Filter) -> None:
        filter = resolved(journal, filter)
        self.journal = journal if filter.include_changes else journal.as_closed()
        self.filter = replace(filter, scope=journal.scope)
        zones, tags = journal.streams.zones(), journal.streams.tags() if filter.tags else {}
        self.zones = {name: zone for name, zone in zones.items() if filter.admits_stream(name, tags)}
        """The chosen streams that the journal knows."""
        self.unknown_streams = [name for name in filter.streams if name not in zones]
        window_of = {zone: filter.window(zone) for zone in set(self.zones.values())}
        self.windows = {name: window_of[zone] for name, zone in self.zones.items()}

    def page(self, limit: int, cursor: str | None = None, *, newest_first: bool = False) -> SelectionPage:
        """Up to `limit` plays, from the beginning or from where an earlier page's cursor points."""
        keys = self._keys(limit + 1, _key(cursor) if cursor else None, newest_first)
        plays = self._load(keys[:limit])
        return SelectionPage(plays, f"{keys[limit - 1][0]!r}_{plays[-1].id}" if len(keys) > limit and plays else None)

    def __iter__(self) -> Iterator[Play]:
        """All the plays, oldest first, in constant memory and without holding a transaction open."""
        after = None
        while keys := self._keys(_BATCH_PLAYS, after, newest_first=False, to_the_end=True):
            yield from self._load(keys)
            after = keys[-1]

    def extent(self) -> Interval | None:
        """The time from the start of the first play to the start of the last, if there are any."""
        first, last = (self._keys(1, None, newest_first) for newest_first in (False, True))
        return Interval(first[0][0], last[0][0]) if first and last else None

    def editions_by_stream(self) -> dict[str, str]:
        """For each chosen stream on which a chosen reference has ever played, a condition in SQL on its plays `p`.

        It names only the stream's own editions, since every query that holds it has to read the list anew.
        """
        if not self.editions:
            return dict.fromkeys(self.windows, "1")
        sql = (
            "SELECT stream, json_group_array(DISTINCT edition) FROM tallies p "
            f"WHERE stream IN {listed(self.stream_numbers[name] for name in self.windows)} "
            f"AND +{self.editions.of_edition} GROUP BY stream"
        )
        rows = self.journal.database.rows(sql)
        further = f" AND {self.editions.of_copies}" if self.editions.of_copies else ""
        played = {number: f"p.edition IN {listed(msgspec.json.decode(found))}{further}" for number, found in rows}
        return {name: played[number] for name in self.windows if (number := self.stream_numbers[name]) in played}

    def values(self, field: str) -> list[str]:
        """Each advertiser, or each campaign, of the chosen references that have ever played on the chosen streams."""
        conditions = [self.editions.of_edition] if self.editions else []
        if self.filter.streams or self.filter.tags or self.filter.scope.streams:
            streams = listed(self.stream_numbers[name] for name in self.windows)
            conditions.append(f"p.edition IN (SELECT edition FROM tallies WHERE stream IN {streams} AND plays > 0)")
        return editions.metadata_values(self.journal.database, field, *conditions)

    def cautions(self) -> list[str]:
        """Sentences on what may surprise in the result, such as a mistyped name, or plays under an earlier one."""
        chosen, filter = self.editions, self.filter
        if filter.tags and not self.zones:
            return ["No stream fits the filter's tags."]
        if chosen is None or filter.scope:  # They speak of plays that the scope may not hold.
            return []
        by_metadata = filter.advertisers or filter.campaigns or filter.searches or filter.metadata
        kept = "A changed value applies only from its date: choose earlier plays by reference."
        if not chosen.count:
            return [f"No reference that has ever played fits the filter. {kept if by_metadata else ''}".strip()]
        if not self.windows:
            return []
        renamed = self._plays_under_other_metadata(chosen, kept) if by_metadata else []
        return [*self._plays_of_copies(chosen), *renamed]

    def _plays_of_copies(self, chosen: Editions) -> list[str]:
        if not chosen.of_copies:
            return []
        elsewhere = f"+p.reference NOT IN (SELECT reference FROM editions WHERE id IN {listed(self.filter.references)})"
        keys = self._scan(1, None, False).keys(
            "reference", f"{chosen.of_reference} AND +{chosen.of_play} AND {elsewhere}"
        )
        return [
            f"Included: plays billed under another id of the same recording, such as {play.reference.id!r}."
            for play in self._load(keys)
        ]

    def _plays_under_other_metadata(self, chosen: Editions, hint: str) -> list[str]:
        sql = (
            "SELECT p.edition, p.reference FROM (SELECT reference, recording, number AS edition FROM editions) p "
            f"WHERE {chosen.of_reference} AND NOT {chosen.of_edition} "
            f"AND (reference, recording) IN (SELECT reference, recording FROM editions WHERE number IN "
            f"(SELECT edition FROM edition_words p WHERE {chosen.of_edition}))"
        )
        others = editions.conditions(list(self.journal.database.rows(sql)))
        keys = self._scan(1, None, False).keys("reference", f"{others.of_reference} AND +{others.of_edition}")
        return [
            f"Not counted: plays of the same references under other metadata, such as of {play.reference.id!r}. {hint}"
            for play in self._load(keys)
        ]

    def daily_counts(self, days: Sequence[date]) -> dict[tuple[date, str], int]:
        """How many final plays of any category the chosen references had on each day and stream."""
        if not self.editions:
            raise UsageError("counts by day need a reference")
        names = {number: name for name, number in self.stream_numbers.items()}
        counts: Counter[tuple[date, str]] = Counter()
        for zone, (table, listable) in product(set(self.zones.values()), self.journal.plays.sources):
            streams = listed(self.stream_numbers[name] for name in self.zones if self.zones[name] == zone)
            sql = (
                f"SELECT stream, count(*) FROM {table} p INDEXED BY {table}_by_reference WHERE status = 'final' "
                f"AND {self.editions.of_reference} AND +{self.editions.of_play} AND {listable} "
                f"AND start >= ? AND start < ? AND +stream IN {streams} GROUP BY 1"
            )
            for day in days:
                window = replace(self.filter, start=day, end=day).window(zone)
                rows = self.journal.database.rows(sql, window.start, window.end)
                counts.update({(day, names[stream]): count for stream, count in rows})
        return counts

    def data(self, play: Play) -> PlayData:
        return play_data(play, self.zones[play.stream])

    @cached_property
    def stream_numbers(self) -> dict[str, int]:
        return self.journal.streams.numbers()

    @cached_property
    def editions(self) -> Editions | None:
        """The editions that the filter lets through, or None if it names no reference, advertiser, campaign or word."""
        if not self.filter.names_references:
            return None
        return self._few_editions or editions.matching(self.journal.database, self.filter)

    @cached_property
    def _few_editions(self) -> Editions | None:
        found = editions.matching(self.journal.database, self.filter, _FEW_EDITIONS + 1)
        return found if found.count <= _FEW_EDITIONS else None

    def _load(self, keys: list[_Key]) -> list[Play]:
        plays = {play.id: play for play in self.journal.plays.where(f"p.id IN {listed(k for _, k in keys)}")}
        return [plays[play_id(key)] for _, key in keys]

    def _scan(self, limit: int, after: _Key | None, newest_first: bool) -> "_Scan":
        low = max(-_FAR, min(window.start for window in self.windows.values()))
        high = min(_FAR, max(window.end for window in self.windows.values()))
        if after:
            low, high = (low, min(high, after[0])) if newest_first else (max(low, after[0]), high)
        return _Scan(self, low, high, after, newest_first, limit)

    def _keys(self, limit: int, after: _Key | None, newest_first: bool, *, to_the_end: bool = False) -> list[_Key]:
        if not self.windows:
            return []
        scan = self._scan(limit, after, newest_first)
        filter = self.filter
        only_words = filter.searches and not replace(filter, searches=()).names_references
        few_streams = len(self.windows) <= _FEW_STREAMS and "final" in filter.statuses
        if to_the_end and self.editions and not self._few_editions:
            # Passing every play once costs less than looking up so many references again for each batch.
            return scan.keys("stream" if few_streams else "time", f"+{self.editions.of_play}")
        if only_words and not self._few_editions:
            # So many references match that the nearest plays probably fill the page, with no need to list them all.
            words, parameters = editions.holding_words(filter)
            condition = f"EXISTS (SELECT 1 FROM edition_words w WHERE w.edition = p.edition AND {words})"
            probe = (
                scan.nearest(_PROBED_PLAYS) if "final" in filter.statuses else scan
            )  # Plays of other statuses are few.
            keys = probe.keys("stream" if few_streams else "time", condition, *parameters)
            if len(keys) == limit or probe == scan:
                return keys
        if not self.editions:
            return scan.keys("stream" if few_streams else "time", "1")
        if few_streams:
            return scan.keys("stream", self.editions.of_play)
        return scan.keys("reference", f"{self.editions.of_reference} AND +{self.editions.of_play}")


@dataclass(frozen=True, slots=True)
class _Scan:
    """One scan of an index between two instants, for up to `limit` plays that come after the key `after`."""

    selection: Selection
    low: float
    high: float
    after: _Key | None
    newest_first: bool
    limit: int

    def keys(self, by: str, condition: str, *parameters: object) -> list[_Key]:
        """The first plays that meet the filter and a condition, found through one of the `_INDEXES`."""
        filter = self.selection.filter
        statuses = filter.statuses
        kinds = [filter.kind] if filter.kind else ["music", "spot"]
        conditions = [condition, f"p.status IN ({', '.join('?' * len(statuses))})", self._of_streams(by == "stream")]
        parameters += statuses
        if by != "reference":  # That index lacks the kind, but the chosen editions all have the right one.
            conditions.append(f"p.kind IN ({', '.join('?' * len(kinds))})")
            parameters += tuple(kinds)
        conditions.append("p.start BETWEEN ? AND ?")
        parameters += (self.low, self.high)
        if self.after:
            conditions.append(f"(p.start != ? OR p.id {'<' if self.newest_first else '>'} ?)")
            parameters += self.after
        order = "DESC" if self.newest_first else "ASC"
        journal = self.selection.journal
        keys: list[_Key] = []
        with journal.database.reading():
            for table, listable in journal.plays.sources:
                sql = (
                    f"SELECT p.start, p.id FROM {table} p INDEXED BY {_INDEXES[by].format(table)} "
                    f"WHERE {' AND '.join([*conditions, listable])} ORDER BY p.start {order}, p.id {order} LIMIT ?"
                )
                keys += journal.database.rows(sql, *parameters, self.limit)
        return sorted(keys, reverse=self.newest_first)[: self.limit]

    def nearest(self, count: int) -> "_Scan":
        """The same scan, cut off where it has passed `count` final plays of either kind."""
        sql = (
            "SELECT start FROM plays WHERE status = 'final' AND kind = ? AND start BETWEEN ? AND ? "
            f"ORDER BY start {'DESC' if self.newest_first else 'ASC'} LIMIT 1 OFFSET ?"
        )
        low, high = self.low, self.high
        for kind in "music", "spot":
            if (edge := self.selection.journal.database.value(sql, kind, low, high, count)) is not None:
                low, high = (edge, high) if self.newest_first else (low, edge)
        return _Scan(self.selection, low, high, self.after, self.newest_first, self.limit)

    def _of_streams(self, indexed: bool) -> str:
        """A condition that a play is in a chosen stream's window. With `indexed`, the primary key can serve it."""
        groups: dict[Interval, list[int]] = defaultdict(list)
        for name, window in self.selection.windows.items():
            groups[window].append(self.selection.stream_numbers[name])
        within = " OR ".join(
            f"(+p.start >= {max(window.start, -_FAR)!r} AND +p.start < {min(window.end, _FAR)!r} "
            f"AND +p.stream IN {listed(numbers)})"
            for window, numbers in groups.items()
        )
        every = ", ".join(str(number) for numbers in groups.values() for number in numbers)
        return f"p.stream IN ({every}) AND ({within})" if indexed else f"({within})"


def _key(cursor: str) -> _Key:
    if match := _CURSOR.fullmatch(cursor):
        return float(match[1]), play_key(match[2])
    raise UsageError("the cursor is not one that a page of plays gave")
