"""Put a cluster through its faults, or drive one hub with many simulated streams. Both need nats-server."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.cluster import faults

parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
parts = parser.add_subparsers(dest="part", required=True)
part = parts.add_parser("faults", help="real nodes, on streams with a known truth")
part.add_argument("--streams", type=int, default=12, choices=range(6, 121, 6), metavar="N", help="a multiple of 6")
part.add_argument("--seconds", type=float, default=60, help="how long a node is cut off, and the hub is down")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    sys.exit(not faults.run(Path(folder), arguments.streams, arguments.seconds))
