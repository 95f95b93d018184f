"""The time and memory of a process with all its descendants, from Linux's /proc."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.recognition.measure import AIRTALLY, children_cpu_s

_GONE = (FileNotFoundError, ProcessLookupError)


@dataclass(frozen=True)
class Spent:
    wall_s: float
    cpu_s: float
    peak_mb: float


def _family(pid: int) -> list[int]:
    members = [pid]
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(*_GONE):
            members += [each for child in (task / "children").read_text().split() for each in _family(int(child))]
    return members


def memory_mb(pid: int) -> float:
    """Resident memory beside the mapped files."""
    kilobytes = 0
    for member in _family(pid):
        with suppress(*_GONE):
            lines = Path(f"/proc/{member}/status").read_text().splitlines()
            kilobytes += sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))
    return kilobytes * 1024 / 1e6


def cpu_s(pid: int) -> float:
    fields = (Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split() for member in _family(pid))
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def on_cores(cores: list[int], *arguments: str | Path) -> list[str | Path]:
    """A command line that runs airtally on these cores only."""
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *AIRTALLY, *arguments]


def run(*arguments: str | Path) -> Spent:
    """Run an airtally command on two cores, away from any config. Warnings are shown only if it fails."""
    command = on_cores(sorted(os.sched_getaffinity(0))[:2], *arguments)
    started, before_s, peak_mb = time.monotonic(), children_cpu_s(), 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd="/") as process:
        while True:
            try:
                printed = process.communicate(timeout=0.1)[0]
                break
            except subprocess.TimeoutExpired:
                with suppress(*_GONE):
                    peak_mb = max(peak_mb, memory_mb(process.pid))
    if process.returncode:
        raise SystemExit(printed)
    return Spent(time.monotonic() - started, children_cpu_s() - before_s, peak_mb)
