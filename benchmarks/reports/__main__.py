"""Time the reports of one month over a large journal, beside one bare pass of SQLite over its plays.

    python -m benchmarks.reports DATA [--plays 10000000]

The journal is built in DATA if it is not there. Ten million plays take 2.2 GB and about two minutes, and
the reports about ten more.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.reports.large_journal import FIRST_DAY, LAST_DAY, stream_name
from benchmarks.reports.measuring import measure
from monitor.sheets.tabular import Row, render
from store.journal import JOURNAL_FILE

_ORDERED_STREAMS = 10
_WEEK = ("--from", "2026-12-14", "--to", "2026-12-20")
_CHARTS = ("isrc", "artist", "advertiser", "reference", "daypart", "hour")
_BARE_PASS = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('SELECT sum(end - start) FROM plays'))"


def _write_schedule(path: Path) -> None:
    """One much-played spot, four times in each of five windows a day on a few stations."""
    lines = [
        f"{stream_name(stream)},spot-000005,{FIRST_DAY.replace(day=day)},{hour}:00,{hour + 4}:00,4"
        for stream in range(1, _ORDERED_STREAMS + 1)
        for day in range(1, LAST_DAY.day + 1)
        for hour in range(4, 24, 4)
    ]
    path.write_text("\n".join(["station,spot,date,from,to,spots", *lines]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a month's reports over a large journal.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--plays", type=int, default=10_000_000)
    arguments = parser.parse_args()
    data = arguments.data
    if not (data / JOURNAL_FILE).exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        builder = ("-m", "benchmarks.reports.large_journal", data, "--plays", str(arguments.plays))
        subprocess.run([sys.executable, *builder], check=True)

    bare_s, _, _ = measure(sys.executable, "-c", _BARE_PASS, data / JOURNAL_FILE)
    common, month = ("--data", data, "--format", "csv"), ("--from", str(FIRST_DAY), "--to", str(LAST_DAY))
    rows: list[Row] = [{"report": "(SQLite sums one column of every play)", "cpu_s": round(bare_s, 2), "ratio": 1.0}]
    with tempfile.TemporaryDirectory() as folder:
        _write_schedule(schedule := Path(folder, "orders.csv"))
        for report in [
            ("airplay", "--by", "month"),
            ("airplay", "--by", "month", "--kind", "spot"),
            ("airplay", "--by", "month", "--min-seconds", "60"),
            ("airplay", "--by", "month", "--min-seconds", "180"),
            ("airplay", "--by", "month", "--format", "jsonl"),
            ("airplay", "--by", "month", "--format", "html"),
            ("airplay", "--by", "total", "--from", "2026-12-08", "--to", "2026-12-23"),
            ("airplay", "--by", "day", "--reference", "spot-000005"),
            ("airplay", "--by", "day", "--stream", stream_name(1)),
            ("airplay", "--by", "day", "--advertiser", "Advertiser 1234"),
            *(("airplay", *_WEEK, "--group", field) for field in _CHARTS),
            ("content", *_WEEK),
            ("content", *_WEEK, "--by", "hour"),
            ("proof", "--advertiser", "Advertiser 1234"),
            ("reconcile", "--schedule", str(schedule)),
            ("cue-sheet", "--stream", stream_name(1)),
            ("uptime", "--by", "day"),
            ("airplay", "--by", "week"),
            ("airplay", "--by", "day"),
            ("proof", "--reference", "spot-000005"),
            ("proof",),
            ("cue-sheet",),
        ]:
            dates = () if "--from" in report else month  # A second --from would be refused.
            cpu_s, peak_mb, lines = measure(sys.executable, "-m", "monitor", "report", *common, *dates, *report)
            name = " ".join(report).replace(f"{folder}/", "")
            figures = {"cpu_s": round(cpu_s, 2), "ratio": round(cpu_s / bare_s, 1), "peak_mb": round(peak_mb)}
            rows.append({"report": name, "lines": lines, **figures})
    sys.stdout.writelines(render(rows, ["report", "lines", "cpu_s", "ratio", "peak_mb"], "table"))


if __name__ == "__main__":
    main()
