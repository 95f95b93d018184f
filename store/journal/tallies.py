"""Counting final plays by edition, from monthly sums where that saves reading the plays."""

from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from store.index.records import Kind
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
_FAR = 1e10
_LONGEST_MS = 1 << 32  # Seven weeks, which no play lasts.
_MILLISECONDS = "CAST(round((p.end - p.start) * 1000) AS INTEGER)"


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
    start: float,
    end: float,
    min_music_s: float,
    condition: str,
    *,
    as_closed: bool,
    by_edition: bool,
    kind: Kind | None = None,
    timed: bool = True,
) -> tuple[list[int], NDArray[np.int64]]:
    """The editions with final plays that start in a stretch of time, oldest first, and their sums.

    The sums have the shape (editions, `CATEGORIES`, 2): plays and milliseconds. `condition` is SQL on the plays `p`,
    and `by_edition` says that it uses only `p.edition`. With `as_closed`, closed days count as they were closed.
    A `kind` leaves out the other. Without `timed` the milliseconds are 0, which is quicker.
    """
    start, end = max(start, 0.0), min(end, _FAR)
    first, last = _nearest_month(start), _nearest_month(end)
    of_stream = f"p.stream = ?1 AND +{condition}"
    of_kind = f"+p.kind = '{kind}'" if kind else "1"
    place = _category_sql(min_music_s, _PLACES)
    # A play's key and length are fetched as one number, which is a third quicker than as two.
    column = f"({_key(place)}) * {_LONGEST_MS} + {_MILLISECONDS}" if timed else _key(place)

    def played(low: float, high: float, only: str = "1", table: str = "plays p") -> NDArray[np.int64]:
        """Rows of keys, plays and milliseconds. With `low` after `high` they are negative, to take those plays out."""
        wanted = f"{of_kind} AND {of_stream} AND {only} AND +p.status = 'final'"
        source = f"{table} WHERE {wanted} AND p.start >= ?2 AND p.start < ?3"
        (fetched,) = integer_columns(database, [column], source, stream, *sorted([low, high]))
        keys, milliseconds = np.divmod(fetched, _LONGEST_MS if timed else 1)
        sign = 1 if low < high else -1
        return np.array([keys, np.full(len(keys), sign), sign * milliseconds])

    # The monthly sums pay where correcting them at the edges reads clearly fewer plays than the whole stretch has.
    if by_edition and abs(first - start) + abs(last - end) < (end - start) * 0.75:
        source = f"tallies p WHERE {of_stream} AND month >= ?2 AND month < ?3"
        source += f" AND (SELECT kind FROM editions WHERE number = p.edition) = '{kind}'" if kind else ""
        stored = integer_columns(
            database, [_key(_STORED_PLACE), "plays", f"milliseconds * {timed:d}"], source, stream, first, last
        )
        parts = [np.array(stored), played(start, first), played(last, end)]
        if min_music_s != MIN_MUSIC_S:
            # Music with a length between the two minimums is summed in the wrong category, so it is read and moved.
            shortest, longest = sorted([min_music_s, MIN_MUSIC_S])
            near = f"+p.kind = 'music' AND p.end - p.start BETWEEN {shortest - 0.001!r} AND {longest + 0.001!r}"
            moved = played(first, last, f"{near} AND {place} != {_category_sql(MIN_MUSIC_S, _PLACES)}")
            old_place = CATEGORIES.index("counted" if min_music_s > MIN_MUSIC_S else "too_short")
            parts += [moved, np.array([moved[0] - moved[0] % len(CATEGORIES) + old_place, *-moved[1:]])]
    else:
        parts = [played(start, end)]
    if as_closed:
        changed = "c.stream = ?1 AND c.start >= ?2 AND c.start < ?3", "changes c CROSS JOIN plays p ON p.id = c.play"
        parts += [played(end, start, *changed), played(start, end, table="closed_plays p")]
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


def _nearest_month(instant: float) -> float:
    moment = datetime.fromtimestamp(instant, UTC) + timedelta(days=15)
    return datetime(moment.year, moment.month, 1, tzinfo=UTC).timestamp()
