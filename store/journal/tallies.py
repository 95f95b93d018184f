"""Counting final plays by reference, from monthly sums where that saves reading the plays."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, get_args

from store.journal.database import Database
from store.journal.records import Play

Category = Literal["counted", "cut_short", "at_connect", "within_spot", "too_short"]
"""Whether a final play is billed, or why it is totalled apart."""
CATEGORIES: tuple[Category, ...] = get_args(Category)

MIN_MUSIC_S = 30.0
"""What rights societies commonly count as a play. The stored sums depend on it: to change it, add a migration."""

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


def totals(
    database: Database, stream: int, start: float, end: float, min_music_s: float, condition: str
) -> Iterator[Any]:
    """For each reference with final plays that start in a stretch of time, a row of numbers.

    A row is its newest edition, then the plays and the milliseconds of each of `CATEGORIES`. `condition` may use
    `p.reference` and `p.edition`.
    """

    def plays(low: float, high: float) -> str:
        sign = 1 if low < high else -1
        return (
            f"SELECT reference, edition, {_category_sql(min_music_s)} AS category, {sign} AS plays, "
            f"{sign} * {_MILLISECONDS} AS milliseconds FROM plays p WHERE p.stream = {stream} AND +p.status = 'final' "
            f"AND p.start >= {min(low, high)!r} AND p.start < {max(low, high)!r} AND {condition}"
        )

    first, last = _nearest_month(start), _nearest_month(end)
    source = plays(start, end)
    if min_music_s == MIN_MUSIC_S and abs(first - start) + abs(last - end) < (end - start) * 0.75:
        source = (
            "SELECT reference, edition, category, sum(plays) AS plays, sum(milliseconds) AS milliseconds FROM ("
            "SELECT reference, edition, category, plays, milliseconds FROM tallies p "
            f"WHERE p.stream = {stream} AND month >= {first} AND month < {last} AND {condition} "
            f"UNION ALL {plays(start, first)} UNION ALL {plays(last, end)}) GROUP BY 1, 2, 3 HAVING sum(plays) > 0"
        )
    sums = ", ".join(
        f"coalesce(sum({column}) FILTER (WHERE category = '{name}'), 0)"
        for name in CATEGORIES
        for column in ("plays", "milliseconds")
    )
    return database.rows(f"SELECT max(edition), {sums} FROM ({source}) GROUP BY reference")


def _nearest_month(instant: float) -> float:
    moment = datetime.fromtimestamp(instant, UTC) + timedelta(days=15)
    return datetime(moment.year, moment.month, 1, tzinfo=UTC).timestamp()
