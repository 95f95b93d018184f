"""Run the product on a benchmark through its command line, and time it beside ffmpeg's decoder."""

import ctypes
import json
import os
import resource
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

AIRTALLY = (sys.executable, "-m", "monitor")

_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    hours: float
    scan_cpu_s: float
    decode_cpu_s: float

    def __str__(self) -> str:
        scan, decode = self.scan_cpu_s / self.hours, self.decode_cpu_s / self.hours
        return f"CPU seconds an hour of audio: scan {scan:.1f}, ffmpeg decode {decode:.1f}, ratio {scan / decode:.2f}"


def children_cpu_s() -> float:
    """What the descendants that have ended and been waited for have used so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(*command: str | Path) -> tuple[float, bytes]:
    """The CPU seconds that a command and all its descendants use, and what it prints."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before_s = children_cpu_s()
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd="/").stdout  # away from any config
    with suppress(ChildProcessError):
        while os.wait():
            pass
    return children_cpu_s() - before_s, printed


def ffmpeg(*arguments: str | Path) -> None:
    timed("ffmpeg", "-nostdin", "-v", "error", "-y", *arguments)


def decode_cpu_s(recording: Path) -> float:
    """The yardstick: what ffmpeg needs to make 16 kHz mono of a recording."""
    quiet = ["ffmpeg", "-nostdin", "-v", "error", "-threads", "1"]
    return timed(*quiet, "-i", recording, "-ac", "1", "-ar", "16000", "-f", "f32le", "-y", "/dev/null")[0]


def add_references(bench: Path, data: Path, methods: str | None = None) -> None:
    into = ["--data", str(data.resolve()), *(["--methods", methods] if methods else [])]
    timed(*AIRTALLY, "add", bench.resolve() / "catalog", *into)
    timed(*AIRTALLY, "add", bench.resolve() / "spots", "--kind", "spot", *into)


def recordings(bench: Path, only: list[str] | None = None) -> list[Path]:
    """The scenes' audio files. Each has its truth beside it, as JSON."""
    files = sorted((bench / "scenes").iterdir())
    return [file for file in files if file.suffix != ".json" and (not only or file.stem in only)]


def measure(bench: Path, results: Path, data: Path, only: list[str] | None = None) -> Cost:
    """Write RESULTS/<scene>.jsonl for each scene, scanning it against the catalogue in `data`.

    Start-up, taken as the cost of scanning one second, is left out: a daemon pays it once.
    """
    bench, results, data = bench.resolve(), results.resolve(), data.resolve()
    results.mkdir(parents=True, exist_ok=True)
    scan = [*AIRTALLY, "scan", "--events", "--format", "jsonl", "--data", str(data)]
    second = results / "second.wav"
    ffmpeg("-i", min((bench / "spots").iterdir()), "-t", "1", second)
    start_up_s = min(timed(*scan, second)[0] for _ in range(3))
    hours = scanning = decoding = 0.0
    for recording in recordings(bench, only):
        cpu_s, events = timed(*scan, recording)
        (results / f"{recording.stem}.jsonl").write_bytes(events)
        hours += json.loads(recording.with_suffix(".json").read_text())["seconds"] / 3600
        scanning += cpu_s - start_up_s
        decoding += decode_cpu_s(recording)
    return Cost(hours, scanning, decoding)
