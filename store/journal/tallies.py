"""Counting final plays by reference, from monthly sums where that saves reading the plays."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, get_args

from store.index.records import Kind
from store.journal.database import Database
from store.journal.records import Play

Category = Literal["counted", "cut_short", "at_connect", "within_spot", "too_short"]
"""Whether a final play is billed, or why it is totalled apart."""
CATEGORIES: tuple[Category, ...] = get_args(Category)

MIN_MUSIC_S = 30.0
"""What rights societies commonly count as a play. The stored sums depend on it: to change it, add a migration."""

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


def sums_by_reference(
    database: Database, stream: int, start: float, end: float, min_music_s: float, kind: Kind | None, condition: str
) -> list[Any]:
    """A row for each reference with final plays that start in a stretch of time, the most played first.

    A row is the id, the kind and the metadata of its newest edition among them, and then the plays and the seconds of
    each of `CATEGORIES`. `condition` may use `p.reference` and `p.edition`.
    """
    start, end = max(start, 0.0), min(end, _FAR)
    first, last = _nearest_month(start), _nearest_month(end)
    summed = min_music_s == MIN_MUSIC_S and abs(first - start) + abs(last - end) < (end - start) * 0.75
    return list(database.rows(_sums_sql(min_music_s, summed, condition), stream, start, end, first, last, kind))


@lru_cache(maxsize=8)
def _sums_sql(min_music_s: float, summed: bool, condition: str) -> str:
    def plays(low: str, high: str) -> str:
        """They count against the sums where the stretch runs backwards."""
        sign = f"iif({low} < {high}, 1, -1)"
        return (
            f"SELECT reference, edition, {_category_sql(min_music_s)} AS category, {sign} AS plays, "
            f"{sign} * {_MILLISECONDS} AS milliseconds FROM plays p WHERE p.stream = ?1 AND +p.status = 'final' "
            f"AND p.start >= min({low}, {high}) AND p.start < max({low}, {high}) AND +{condition}"
        )

    source = plays("?2", "?3")
    if summed:
        source = (
            "SELECT reference, edition, category, plays, milliseconds FROM tallies p "
            f"WHERE p.stream = ?1 AND month >= ?4 AND month < ?5 AND +{condition} "
            f"UNION ALL {plays('?2', '?4')} UNION ALL {plays('?5', '?3')}"
        )
    grouped = (
        "SELECT reference, edition, category, sum(plays) AS plays, sum(milliseconds) AS milliseconds "
        f"FROM ({source}) GROUP BY 1, 2, 3 HAVING sum(plays) > 0"
    )
    sums = ", ".join(
        f"sum(iif(category = '{name}', plays, 0)) AS {name}, sum(iif(category = '{name}', milliseconds, 0)) / 1000.0"
        for name in CATEGORIES
    )
    return f"""
        SELECT r.id, e.kind, e.metadata, s.* FROM (
            SELECT {sums}, max(edition) AS newest FROM ({grouped}) GROUP BY reference
        ) s CROSS JOIN editions e ON e.number = s.newest CROSS JOIN reference_ids r ON r.number = e.reference
        WHERE ?6 IS NULL OR e.kind = ?6 ORDER BY s.counted DESC, r.id"""


def _nearest_month(instant: float) -> float:
    moment = datetime.fromtimestamp(instant, UTC) + timedelta(days=15)
    return datetime(moment.year, moment.month, 1, tzinfo=UTC).timestamp()
