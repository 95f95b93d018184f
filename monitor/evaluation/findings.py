"""What an evaluation tells its user: each error, and the threshold to choose."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from monitor.evaluation.scoring import SLACK_S, ReportedPlay, Score, TruePlays
from monitor.evaluation.tradeoff import least_cost, lowest_threshold, tradeoff
from monitor.evaluation.truth import TruePlay

ERROR_COLUMNS = ("type", "recording", "at", "start", "end", "reference", "reference_start", "confidence", "note")


def error_rows(score: Score, airings: TruePlays) -> list[dict[str, Any]]:
    """The errors in one recording, in the order in which to listen to them."""
    return sorted(_errors(score, airings), key=lambda row: row["start"])


def _errors(score: Score, airings: TruePlays) -> Iterator[dict[str, Any]]:
    for play in score.missed:
        yield _row("missed", play, None, "")
    for report in score.splits:
        yield _row("split", report, report.confidence, "this play was reported more than once")
    for report in score.false:
        playing = sorted({play.reference for play in airings.under(report)})
        note = f"the truth has {', '.join(playing) or 'nothing'} here"
        if report.reference in playing:
            note = f"the right reference, but it reaches over {SLACK_S:g} s beyond the play"
        yield _row("false", report, report.confidence, note)


def _row(kind: str, span: TruePlay | ReportedPlay, confidence: float | None, note: str) -> dict[str, Any]:
    minutes, seconds = divmod(int(span.start_s), 60)
    at = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    times = [None if time is None else round(time, 2) for time in (span.start_s, span.end_s, span.reference_start_s)]
    values = kind, span.recording, at, *times[:2], span.reference, times[2], confidence, note
    return dict(zip(ERROR_COLUMNS, values, strict=True))


def advice(
    current: tuple[Score, float], swept: tuple[Score, float], false_per_hour: float, reference_hours: float
) -> dict[str, Any]:
    """Each score comes with the threshold of its scan.

    Recordings too short to hold one false play at the wanted rate can be a reason to raise the threshold, but never
    to lower it.
    """
    hours = current[0].hours
    conclusive = hours * false_per_hour >= 1
    score, scanned_at = swept if conclusive else current
    point = lowest_threshold(score, tradeoff(score, scanned_at), false_per_hour)
    cheapest = least_cost(swept[0], tradeoff(*swept), reference_hours)
    return {
        "type": "threshold",
        "false_per_hour": false_per_hour,
        "threshold": point.threshold if math.isfinite(point.threshold) else None,
        "missed": point.missed,
        "false": point.false,
        "conclusive": conclusive,
        "min_ndcr": round(swept[0].ndcr(cheapest.missed, cheapest.false, reference_hours), 3),
    }


def advice_in_words(row: Mapping[str, Any]) -> str:
    wanted = f"at most {row['false_per_hour']:g} false plays an hour"
    outcome = f"{row['missed']} missed and {row['false']} false"
    lines = [f"For {wanted}: threshold = {row['threshold']}, which gives {outcome} here."]
    if row["threshold"] is None:
        lines = [f"No threshold gives {wanted}. Listen to the false plays: the truth may lack them."]
    elif not row["conclusive"]:
        lines.append("These recordings are too short to show so low a rate, so no lower threshold was considered.")
    return "\n".join([*lines, f"The minimum NDCR over all thresholds is {row['min_ndcr']}."])
