"""Put a cluster through its faults, drive a hub with many streams, or move a catalogue. All need nats-server."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.cluster import catalogue, faults, load

parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
parts = parser.add_subparsers(dest="part", required=True)
part = parts.add_parser("faults", help="real nodes, on streams with a known truth")
part.add_argument("--streams", type=int, default=12, choices=range(6, 121, 6), metavar="N", help="a multiple of 6")
part.add_argument("--seconds", type=float, default=60, help="how long a node is cut off, and the hub is down")
part = parts.add_parser("load", help="one hub, and simulated nodes")
part.add_argument("--nodes", type=int, default=40, help=f"each has {load.STREAMS_A_NODE} streams")
part.add_argument("--seconds", type=float, default=60, help="how long to measure")
part.add_argument("--away", type=float, default=60, metavar="SECONDS", help="then kill the hub for this long")
part = parts.add_parser("catalogue", help="from a hub through three servers to a new node")
part.add_argument("data", type=Path, help="a data folder with a catalogue; it is only read")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    if arguments.part == "faults":
        sys.exit(not faults.run(Path(folder), arguments.streams, arguments.seconds))
    if arguments.part == "catalogue":
        sys.exit(not catalogue.run(Path(folder), arguments.data))
    sys.exit(not load.run(Path(folder), arguments.nodes * load.STREAMS_A_NODE, arguments.seconds, arguments.away))
