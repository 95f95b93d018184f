"""Soak the live path, and fail if a play is wrong or if memory or open files grow."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.soak.simulation import simulated_loop

parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
parser.add_argument("--days", type=float, default=7)
days = parser.parse_args().days
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
loop = simulated_loop()

from benchmarks.soak.week import soak  # noqa: E402

with tempfile.TemporaryDirectory() as folder:
    failures = loop.run_until_complete(soak(Path(folder), days * 86400))
sys.exit("\n".join(f"FAILED: {failure}" for failure in failures) or 0)
