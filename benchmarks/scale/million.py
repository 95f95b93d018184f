"""Simulate a million tracks on top of a grown catalogue, and measure airtally before and after its references air.

It changes the catalogue, which `python -m benchmarks.scale BENCH WORK --hours 1050 --parts` has grown.
"""

import argparse
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from benchmarks.recognition.measure import AIRTALLY, measure, recordings
from benchmarks.recognition.score import score
from benchmarks.scale import growth
from benchmarks.scale.growth import Figures
from benchmarks.scale.processes import run
from benchmarks.scale.simulated import simulate
from monitor.catalogue import Catalogue
from store.index import Index

_PARTS = ("unaired", "airing", "aired", "one", "daemon", "commands")
_CLEAR_SCENES = ("t1-clean", "t2-mp3", "t3-mp3-multiband", "t4-bandlimit-compand", "ads")
_SONGS = "radio-songs"
_SEARCHES = ("", "e", "simulated", "zzsim0123456", "ar+te", "nothing+of+the+kind")


def _memory(data: Path) -> Figures:
    """All of every segment counts, though a lookup reads a deep one's codes only for the leaders."""
    index = Index(data)
    snapshot, folder = index.snapshot(), index.folder / "segments"
    figures = {"references": len(snapshot), "hours": snapshot.duration_s / 3600, "deep hours": snapshot.deep_s / 3600}
    for name, is_sparse in ("deep", False), ("sparse", True):
        files = [folder / part.file for part in snapshot.manifest.parts if part.sparse == is_sparse]
        figures |= {f"{name} segments": len(files), f"{name} GB": sum(file.stat().st_size for file in files) / 1e9}
    return figures


def _scan(label: str, bench: Path, work: Path, only: list[str] | None = None) -> Figures:
    results, data = work / f"scans-{label}", work / "data"
    cost = measure(bench, results, data, only)
    *scenes, total = score(bench, results, data)
    figures = {
        "found": total["found"],
        "false": total["false"],
        "CPU over ffmpeg's": cost.scan_cpu_s / cost.decode_cpu_s,
    }
    figures |= {row["recording"]: row["found"] for row in scenes if Path(row["recording"]).stem in _CLEAR_SCENES}
    return {f"{label}: {name}": value for name, value in figures.items()}


def _air(hard: Path, data: Path) -> Figures:
    (songs,) = recordings(hard, [_SONGS])
    spent = run("scan", songs, "--record", "--stream", "radio", "--start", "2026-01-01T00:00Z", "--data", data)
    return {"scan --record: CPU s": spent.cpu_s}


def _daemon(data: Path) -> Figures:
    """How long it takes to log that it is ready, and to show a page of the catalogue with the slowest search."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    config = data.with_name("daemon.toml")
    config.write_text(f'workers = 1\n[http]\nlisten = "{address}"\n[archive]\nlook_back = false\ndiscover = false')
    started, command = time.monotonic(), [*AIRTALLY, "run", "--config", config, "--data", data]
    with subprocess.Popen(command, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            if not any("ready" in line for line in daemon.stdout or ()):
                raise SystemExit("the daemon did not come up")
            ready_s = time.monotonic() - started
            headers = {"Authorization": f"Bearer {(data / 'token').read_text().strip()}"}

            def page_s(search: str) -> float:
                began = time.monotonic()
                request = urllib.request.Request(f"http://{address}/catalogue?search={search}", headers=headers)
                with urllib.request.urlopen(request) as response:
                    response.read()
                return time.monotonic() - began

            slowest_s = max(min(page_s(search) for _ in range(5)) for search in _SEARCHES)
            return {"daemon ready: s": ready_s, "catalogue page, slowest search: ms": 1000 * slowest_s}
        finally:
            daemon.send_signal(signal.SIGTERM)
            daemon.communicate()


def _commands(data: Path) -> Iterator[Figures]:
    """The CPU seconds and the memory of commands that look through the catalogue. The sheets have 1,000 rows."""
    references = Catalogue(data).page("simulated/", limit=1000).references
    commands: dict[str, list[str | Path]] = {
        "list, one found": ["list", references[0].metadata["isrc"]],
        "list, all": ["list", "--format", "csv"],
        "edit": ["edit", references[0].id, f"isrc={references[1].metadata['isrc']}"],
    }
    cells = {
        "id": [reference.id for reference in references],
        "isrc": [reference.metadata["isrc"] for reference in references[1:]],
        "file": [f"{Path(reference.id).name}.flac" for reference in references],
    }
    for column, own in cells.items():
        sheet = data.with_name(f"by-{column}.csv")
        sheet.write_text("\n".join([f"{column},album", *(f"{cell},named by {column}" for cell in own)]))
        commands[f"sheet by {column}"] = ["add", "--metadata", sheet]
    for name, words in commands.items():
        spent = run(*words, "--data", data)
        yield {f"{name}: CPU s": spent.cpu_s, f"{name}: peak MB": spent.peak_mb}


def _measurements(arguments: argparse.Namespace) -> Iterator[Figures]:
    first, hard, work = arguments.first.resolve(), arguments.hard.resolve(), arguments.work.resolve()
    data = work / "data"
    simulate(data, arguments.hours)
    yield _memory(data)
    if "unaired" in arguments.parts:
        yield _scan(_SONGS, hard, work, [_SONGS])
        yield _scan("unaired", first, work)
    if "airing" in arguments.parts:
        yield _air(hard, data)
    if "aired" in arguments.parts:
        yield _scan("aired", first, work)
    if "one" in arguments.parts:
        yield growth.add_one(first, data)
    if "daemon" in arguments.parts:
        yield _daemon(data)
    if "commands" in arguments.parts:
        yield from _commands(data)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.million", description=__doc__)
    parser.add_argument("first", type=Path, help="from `python -m benchmarks.recognition build`")
    parser.add_argument("hard", type=Path, help=f"the same with `--set hard --only {_SONGS}`")
    parser.add_argument("work", type=Path, help="with the grown catalogue; it needs 10 GB more")
    parser.add_argument("--hours", type=float, default=58_000, help="of all references")
    parser.add_argument("--parts", nargs="*", choices=_PARTS, default=_PARTS, help="what to do, in this order")
    for figures in _measurements(parser.parse_args()):
        for name, value in figures.items():
            print(f"{name}: {round(value, 2)}", flush=True)


if __name__ == "__main__":
    main()
