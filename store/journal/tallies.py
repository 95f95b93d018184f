"""Counting final plays by edition, from monthly sums where that saves reading the plays."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from store.journal.database import Database
from store.journal.records import Play

Category = Literal["counted", "cut_short", "at_connect", "within_spot", "too_short"]
"""Whether a final play is billed, or why it is totalled apart."""
CATEGORIES: tuple[Category, ...] = get_args(Category)

MIN_MUSIC_S = 30.0
"""What rights societies commonly count as a play. The stored sums depend on it: to change it, add a migration."""

_PLACES = {name: place for place, name in enumerate(CATEGORIES)}
_FAR = 1e10
_MILLISECONDS = "CAST(round((p.end - p.start) * 1000) AS INTEGER)"


def category(play: Play, min_music_s: float) -> Category:
    if play.reference.kind == "spot":
        return "at_connect" if play.at_connect else "counted" if play.complete else "cut_short"
    if play.within is not None:
        return "within_spot"
    return "too_short" if round((play.end - play.start) * 1000) < min_music_s * 1000 else "counted"


def _category_sql(min_music_s: float) -> str:
    return f"""CASE
        WHEN p.kind = 'spot' THEN iif(p.at_connect, 'at_connect', iif(p.complete, 'counted', 'cut_short'))
        WHEN p.within IS NOT NULL THEN 'within_spot'
        ELSE iif({_MILLISECONDS} < {min_music_s * 1000:f}, 'too_short', 'counted') END"""


_TALLY = f"""
    INSERT INTO tallies
    SELECT p.stream, CAST(strftime('%s', CAST(p.start AS INTEGER), 'unixepoch', 'start of month') AS REAL),
        p.reference, p.edition, {_category_sql(MIN_MUSIC_S)}, ?1, ?1 * {_MILLISECONDS}
    FROM plays p WHERE +p.status = 'final' AND {{}}
    ON CONFLICT DO UPDATE SET plays = plays + excluded.plays, milliseconds = milliseconds + excluded.milliseconds"""


def tally(database: Database, sign: int, condition: str, *parameters: object) -> None:
    """Add the final plays that meet a condition to the sums, or with a sign of -1 take them out."""
    database.execute(_TALLY.format(condition), sign, *parameters)


def sums_by_edition(
    database: Database, stream: int, start: float, end: float, min_music_s: float, condition: str
) -> tuple[list[int], NDArray[np.int64]]:
    """The editions with final plays that start in a stretch of time, oldest first, and their sums.

    Those have the shape (editions, `CATEGORIES`, 2): plays and milliseconds. `condition` may use `p.edition`.
    """
    start, end = max(start, 0.0), min(end, _FAR)
    first, last = _nearest_month(start), _nearest_month(end)
    of_stream = f"p.stream = ?1 AND +{condition}"
    played = (
        f"SELECT edition, {_category_sql(min_music_s)}, ?2 * count(*), ?2 * sum({_MILLISECONDS}) FROM plays p "
        f"WHERE {of_stream} AND +p.status = 'final' AND p.start >= ?3 AND p.start < ?4 GROUP BY 1, 2"
    )
    summed = (
        f"SELECT edition, category, plays, milliseconds FROM tallies p WHERE {of_stream} AND month >= ?2 AND month < ?3"
    )

    def between(low: float, high: float) -> Iterator[Any]:
        """The plays count against the sums where the stretch runs backwards."""
        return database.rows(played, stream, 1 if low < high else -1, min(low, high), max(low, high))

    if min_music_s == MIN_MUSIC_S and abs(first - start) + abs(last - end) < (end - start) * 0.75:
        rows: Iterator[Any] = chain(
            database.rows(summed, stream, first, last), between(start, first), between(last, end)
        )
    else:
        rows = between(start, end)
    editions, categories, plays, milliseconds = list(zip(*rows, strict=True)) or [()] * 4
    numbers, places = np.unique(np.array(editions, np.int64), return_inverse=True)
    sums = np.zeros((len(numbers), len(CATEGORIES), 2), np.int64)
    np.add.at(
        sums, (places, np.array([*map(_PLACES.get, categories)], int)), np.array([plays, milliseconds], np.int64).T
    )
    remain = sums.any(axis=(1, 2))
    return numbers[remain].tolist(), sums[remain]


def _nearest_month(instant: float) -> float:
    moment = datetime.fromtimestamp(instant, UTC) + timedelta(days=15)
    return datetime(moment.year, moment.month, 1, tzinfo=UTC).timestamp()
