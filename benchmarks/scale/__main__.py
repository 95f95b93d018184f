"""Grow a catalogue with distractors, and measure airtally at each size. Run it again to go on where it stopped."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.recognition.corpus import DEFAULT_CACHE
from benchmarks.recognition.measure import measure
from benchmarks.recognition.score import score
from benchmarks.scale import growth
from benchmarks.scale.growth import Figures
from benchmarks.scale.live import live_streams
from monitor.cli.output import print_rows

_PARTS = ("one", "scan", "live")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("bench", type=Path, help="from `python -m benchmarks.recognition build`")
    parser.add_argument("work", type=Path, help="for the catalogue and the figures: 6 GB at 1,000 hours")
    parser.add_argument("--hours", type=int, nargs="+", default=[0, 400, 1000], help="of distractors at each size")
    parser.add_argument("--parts", nargs="*", choices=_PARTS, default=_PARTS, help="what to measure beside the growth")
    parser.add_argument("--only", nargs="+", metavar="SCENE", help="scan only these")
    parser.add_argument("--streams", type=int, default=250, help="live, on one core")
    parser.add_argument("--seconds", type=float, default=40, help="for which to watch the live streams")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    return parser


def _scan(bench: Path, results: Path, data: Path, only: list[str] | None) -> Figures:
    cost = measure(bench, results, data, only)
    total = score(bench, results, data)[-1]
    return {
        "scan: CPU over ffmpeg's": cost.scan_cpu_s / cost.decode_cpu_s,
        "scan: plays found": total["found"],
        "scan: false plays": total["false"],
    }


def _measurements(arguments: argparse.Namespace, hours: int) -> Iterator[Figures]:
    bench, work, cache = arguments.bench.resolve(), arguments.work.resolve(), arguments.cache.resolve()
    data = work / "data"
    if not data.exists():
        yield growth.first_add(bench, data)
    yield growth.grow(data, hours, cache)
    yield growth.index_size(data)
    if "one" in arguments.parts:
        yield growth.add_one(bench, data)
    if "scan" in arguments.parts:
        yield _scan(bench, work / f"scans-{hours}", data, arguments.only)
    if "live" in arguments.parts:
        yield live_streams(bench, data, arguments.streams, arguments.seconds)


def main() -> None:
    arguments = _parser().parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    record = arguments.work / "figures.json"
    sizes: dict[str, Figures] = json.loads(record.read_text()) if record.exists() else {}
    for hours in sorted(arguments.hours):
        if hours < max((int(size.split()[0]) for size in sizes), default=0):
            continue  # The catalogue has outgrown it.
        for figures in _measurements(arguments, hours):
            sizes.setdefault(f"+{hours} h", {}).update({name: round(value, 2) for name, value in figures.items()})
            record.write_text(json.dumps(sizes, indent=2))
    names = dict.fromkeys(name for figures in sizes.values() for name in figures)
    rows = [{"figure": name} | {size: figures.get(name) for size, figures in sizes.items()} for name in names]
    print_rows(rows, ["figure", *sizes], "table")


if __name__ == "__main__":
    main()
