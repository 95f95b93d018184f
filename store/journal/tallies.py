"""Counting final plays by edition, from monthly sums where that saves reading the plays."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from store.index.records import Kind
from store.intervals import Interval
from store.journal.database import Database
from store.journal.records import Play

Category = Literal[
    "counted", "cut_short", "at_connect", "within_spot", "too_short", "outside_dates", "overlapped", "interrupted"
]
"""Whether a final play is billed, or why it is totalled apart."""
CATEGORIES: tuple[Category, ...] = get_args(Category)

MIN_MUSIC_S = 30.0
"""Rights societies commonly count music from this length on. To change it, migrate the stored sums."""

_PLACES = {name: str(place) for place, name in enumerate(CATEGORIES)}
_NAMES = {name: f"'{name}'" for name in CATEGORIES}
_STORED_PLACE = f"CASE p.category {' '.join(f'WHEN {_NAMES[name]} THEN {_PLACES[name]}' for name in CATEGORIES)} END"
_Span = tuple[float, float]
_FAR = 1e10
_FEW_DAYS_S = 7 * 86_400  # No month's sum is worth correcting for a stretch shorter than this.
_SPANS_A_QUERY = 100
_LONGEST_MS = 1 << 32  # Seven weeks, which no play lasts.
_MILLISECONDS = "CAST((p.end - p.start) * 1000 + 0.5 AS INTEGER)"  # This is quicker than calling `round`.


def category(play: Play, min_music_s: float) -> Category:
    """How a final play counts. `_category_sql` says the same of stored rows."""
    if play.reference.kind == "spot":
        if play.at_connect:
            return "at_connect"
        if play.outside_dates:
            return "outside_dates"
        if not play.complete:  # After an outage of the monitoring, the station may well have aired all of it.
            return "interrupted" if play.interrupted else "cut_short"
        return "overlapped" if play.overlapped else "counted"
    if play.within is not None and not play.within_music:
        return "within_spot"
    return "too_short" if round((play.end - play.start) * 1000) < min_music_s * 1000 else "counted"


def _category_sql(min_music_s: float, labels: dict[Category, str]) -> str:
    return f"""CASE
        WHEN p.kind = 'spot' THEN CASE
            WHEN p.at_connect THEN {labels["at_connect"]}
            WHEN p.outside_dates THEN {labels["outside_dates"]}
            WHEN NOT p.complete THEN iif(p.interrupted, {labels["interrupted"]}, {labels["cut_short"]})
            ELSE iif(p.overlapped, {labels["overlapped"]}, {labels["counted"]}) END
        WHEN p.within IS NOT NULL AND NOT p.within_music THEN {labels["within_spot"]}
        ELSE iif({_MILLISECONDS} < {min_music_s * 1000:f}, {labels["too_short"]}, {labels["counted"]}) END"""


_TALLY = f"""
    INSERT INTO tallies
    SELECT p.stream, CAST(strftime('%s', CAST(p.start AS INTEGER), 'unixepoch', 'start of month') AS REAL),
        p.reference, p.edition, {_category_sql(MIN_MUSIC_S, _NAMES)}, ?1, ?1 * {_MILLISECONDS}
    FROM plays p WHERE +p.status = 'final' AND {{}}
    ON CONFLICT (stream, month, reference, edition, category)
    DO UPDATE SET plays = plays + excluded.plays, milliseconds = milliseconds + excluded.milliseconds"""


def tally(database: Database, sign: int, condition: str, *parameters: object) -> None:
    """Add the final plays that meet a condition to the sums, or with a sign of -1 take them out."""
    database.execute(_TALLY.format(condition), sign, *parameters)


def sums_by_edition(
    database: Database,
    stream: int,
    windows: Sequence[Interval],
    min_music_s: float,
    condition: str,
    *,
    as_closed: bool,
    by_edition: bool,
    kind: Kind | None = None,
    timed: bool = True,
) -> tuple[list[int], NDArray[np.int64]]:
    """The editions with final plays that start in some stretches of time, oldest first, and their sums.

    The sums have the shape (editions, `CATEGORIES`, 2): plays and milliseconds. `condition` is SQL on the plays `p`,
    and `by_edition` says that it uses only `p.edition`. With `as_closed`, closed days count as they were closed.
    A `kind` leaves out the other. Without `timed` the milliseconds are 0, which is quicker.
    """
    of_stream = f"p.stream = ?1 AND +{condition}"
    of_kind = f"+p.kind = '{kind}'" if kind else "1"
    place = _category_sql(min_music_s, _PLACES)
    # A play's key and length are fetched as one number, which is a third quicker than as two.
    column = f"({_key(place)}) * {_LONGEST_MS} + {_MILLISECONDS}" if timed else _key(place)

    def played(spans: list[_Span], only: str = "1", table: str = "plays p") -> NDArray[np.int64]:
        """Rows of keys, plays and milliseconds. Spans that run backwards give negative ones, to take plays out."""
        values = ", ".join(f"(?{2 * number + 2}, ?{2 * number + 3})" for number in range(len(spans)))
        wanted = f"{of_kind} AND {of_stream} AND {only} AND +p.status = 'final'"
        source = (
            f"(VALUES {values}) s CROSS JOIN {table} WHERE {wanted} AND p.start >= s.column1 AND p.start < s.column2"
        )
        (fetched,) = integer_columns(database, [column], source, stream, *chain.from_iterable(map(sorted, spans)))
        keys, milliseconds = np.divmod(fetched, _LONGEST_MS if timed else 1)
        sign = 1 if spans[0][0] < spans[0][1] else -1
        return np.array([keys, np.full(len(keys), sign), sign * milliseconds])

    def tallied(first: float, last: float) -> list[NDArray[np.int64]]:
        """The same rows for whole months, from their stored sums."""
        source = f"tallies p WHERE {of_stream} AND month >= ?2 AND month < ?3"
        source += f" AND (SELECT kind FROM editions WHERE number = p.edition) = '{kind}'" if kind else ""
        columns = [_key(_STORED_PLACE), "plays", f"milliseconds * {timed:d}"]
        stored = np.array(integer_columns(database, columns, source, stream, first, last))
        if min_music_s == MIN_MUSIC_S:
            return [stored]
        # Music with a length between the two minimums is summed in the wrong category, so it is read and moved.
        shortest, longest = sorted([min_music_s, MIN_MUSIC_S])
        near = f"+p.kind = 'music' AND p.end - p.start BETWEEN {shortest - 0.001!r} AND {longest + 0.001!r}"
        moved = played([(first, last)], f"{near} AND {place} != {_category_sql(MIN_MUSIC_S, _PLACES)}")
        old_place = CATEGORIES.index("counted" if min_music_s > MIN_MUSIC_S else "too_short")
        return [stored, moved, np.array([moved[0] - moved[0] % len(CATEGORIES) + old_place, *-moved[1:]])]

    spans = [(max(start, 0.0), min(end, _FAR)) for start, end in windows]
    parts, read_whole = [], []
    for start, end in spans:
        if by_edition and (months := _months_for(start, end)):
            parts += [*tallied(*months), played([(start, months[0])]), played([(months[1], end)])]
        else:
            read_whole.append((start, end))
    parts += map(played, _batches(read_whole))
    for batch in _batches(spans) if as_closed else ():
        changed = "c.stream = ?1 AND c.start >= s.column1 AND c.start < s.column2"
        parts.append(
            played([(end, start) for start, end in batch], changed, "changes c CROSS JOIN plays p ON p.id = c.play")
        )
        parts.append(played(batch, table="closed_plays p"))
    keys, plays, milliseconds = np.concatenate(parts, axis=1)
    editions, rows = np.unique(keys // len(CATEGORIES), return_inverse=True)
    sums = np.zeros((len(editions), len(CATEGORIES), 2), np.int64)
    cells = (rows * len(CATEGORIES) + keys % len(CATEGORIES)) * 2
    np.add.at(sums.reshape(-1), cells, plays)
    np.add.at(sums.reshape(-1), cells + 1, milliseconds)
    remain = sums.any(axis=(1, 2))
    return editions[remain].tolist(), sums[remain]


def _key(place: str) -> str:
    """SQL for one number that stands for a play's edition and for its category, whose index `place` gives."""
    return f"p.edition * {len(CATEGORIES)} + {place}"


def integer_columns(
    database: Database, columns: list[str], source: str, *parameters: object
) -> list[NDArray[np.int64]]:
    """Columns of whole numbers, each fetched as one text, which is four times as quick as fetching rows."""
    sql = f"SELECT {', '.join(f'group_concat({column})' for column in columns)} FROM {source}"
    return [np.fromstring(text or "", np.int64, sep=",") for text in next(database.rows(sql, *parameters))]


def _batches(spans: list[_Span]) -> Iterator[list[_Span]]:
    return (spans[at : at + _SPANS_A_QUERY] for at in range(0, len(spans), _SPANS_A_QUERY))


def _months_for(start: float, end: float) -> _Span | None:
    """The whole months whose sums pay, because correcting them at the edges reads clearly fewer plays than it saves."""
    if end - start < _FEW_DAYS_S:
        return None
    first, last = _nearest_month(start), _nearest_month(end)
    return (first, last) if abs(first - start) + abs(last - end) < (end - start) * 0.75 else None


def _nearest_month(instant: float) -> float:
    moment = datetime.fromtimestamp(instant, UTC) + timedelta(days=15)
    return datetime(moment.year, moment.month, 1, tzinfo=UTC).timestamp()
