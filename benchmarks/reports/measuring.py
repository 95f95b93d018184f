"""The CPU time and the memory that a command takes."""

import os
import subprocess
from pathlib import Path

_LONG_RUN_S = 10


def measure(*command: str | Path, runs: int = 3) -> tuple[float, float, int]:
    """The least CPU seconds of a few runs or of one long one, the peak memory in MB, and the lines printed."""
    results = []
    for _ in range(runs):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            lines = sum(piece.count(b"\n") for piece in iter(process.stdout.read1, b""))
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"this failed: {' '.join(map(str, command))}")
        results.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, lines))
        if min(results)[0] > _LONG_RUN_S:
            break
    return min(results)
