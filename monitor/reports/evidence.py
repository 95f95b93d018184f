"""Holding the air in the windows of missed orders, which is the evidence that they did not air."""

from bisect import bisect_right
from operator import itemgetter

from monitor.reports.report import Report
from store.journal import Journal
from store.journal.holds import Hold

_REASON = "an order was missed"


def unheld_windows(journal: Journal, report: Report) -> int:
    """How many stretches of a report's evidence are not on hold yet. Call it once the rows have been read."""
    evidence = report.evidence()
    held = journal.holds.spans() if evidence else {}
    count = 0
    for stream, windows in evidence.items():
        spans = held.get(stream, [])
        for window in windows:
            before = bisect_right(spans, window.start, key=itemgetter(0))
            count += not before or spans[before - 1].end < window.end
    return count


def hold_evidence(journal: Journal, report: Report, author: str) -> list[Hold]:
    """Read what is left of a report's rows, and return the holds that now cover its evidence."""
    for _ in report.rows:
        pass
    with journal.transaction():
        evidence = report.evidence().items()
        return [hold for stream, windows in evidence for hold in journal.holds.place(stream, windows, _REASON, author)]
