"""`airtally demo`: everything at work on synthetic stations. It reads no config and touches no data folder."""

import argparse
import asyncio
import math

from store.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, metavar="N", help="end after N seconds on the air (default: Ctrl-C)")


def run(arguments: argparse.Namespace) -> int:
    from monitor.demo.show import run_demo

    if arguments.seconds is not None and not 0 < arguments.seconds < math.inf:
        raise UsageError(f"--seconds must be above 0, not {arguments.seconds:g}")
    asyncio.run(run_demo(arguments.seconds))
    return 0
