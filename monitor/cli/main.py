"""Choosing a command, and turning its outcome into an exit status.

Only the chosen command's module is imported. It defines `configure(parser)` and `run(arguments) -> int`.
"""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from pathlib import Path
from types import ModuleType

from monitor.kernels import cache
from store.errors import AirtallyError, UsageError

_COMMANDS = {
    "demo": "try it all on a synthetic station, with no set-up",
    "add": "add recordings to the catalogue",
    "list": "list the catalogue",
    "edit": "change a reference's kind or metadata",
    "remove": "remove references from the catalogue",
    "reindex": "rebuild the index from the catalogue's own copy of the audio",
    "scan": "find the plays in recordings",
    "run": "monitor the configured streams",
    "check": "validate the config and try each stream",
    "streams": "list, import and remove the streams that are not in the config",
    "devices": "list the sound cards",
    "plays": "list the journal's plays",
    "report": "report on airplay, proof of play, orders, music used, uptime, content and late changes",
    "close": "close the days that are billed, so that their reports stay as they are",
    "hold": "keep recorded air past its expiry, for a dispute",
    "clip": "save a play or a stretch of the recorded air",
    "rescan": "search the recorded air for references that are new to it",
    "find": "list every airing of a clip in the recorded air",
    "discover": "list the unknown things that repeat on the air, and accept or dismiss them",
    "deliveries": "list pending and failed webhook deliveries, and send them again",
    "token": "make, list and remove the named tokens of the API and the dashboard",
    "backup": "copy the catalogue, the journal, clips and holds, also while the daemon runs",
    "node": "monitor streams for a cluster",
    "fingerprint": "print a recording's 16-bit words",
    "train": "fit a method to your own audio",
    "evaluate": "score scans against a known truth",
}


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # It would double the time that --help takes.

        print(f"airtally {version('airtally')}")
        parser.exit()


def _command_module(name: str) -> ModuleType:
    cache.provide_folder()
    gc.disable()  # Importing makes many objects, and next to no garbage.
    try:
        return importlib.import_module(f"monitor.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


def _parsed(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="airtally", description="Tally the known songs and spots on the air.")
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if [name] == words[:1]:
            module = _command_module(name)
            module.configure(command)
            command.add_argument("--config", type=Path, metavar="FILE", help="default: ./config.toml, if there is one")
            command.add_argument("--data", type=Path, metavar="DIR", help="the data folder, overriding the config's")
            command.set_defaults(run=module.run)
    arguments, unused = parser.parse_known_args(words)
    if unused and words[0] == arguments.command:  # An option may stand between an action and its ids.
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words) if unused else arguments


def _command_first(words: list[str]) -> list[str]:
    """The options that every command takes may also stand before it."""
    at = 0
    while at < len(words) and words[at].partition("=")[0] in ("--config", "--data"):
        at += 1 if "=" in words[at] else 2
    return [*words[at : at + 1], *words[:at], *words[at + 1 :]] if at < len(words) else []


def main() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Work is spread over processes, and idle BLAS threads spin.
    atexit.register(gc.freeze)  # Otherwise the last collections walk all of numba, a quarter of a short scan's time.
    if isinstance(sys.stdout, io.TextIOWrapper):  # Titles may hold any letter, whatever the locale has.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        arguments = _parsed(_command_first(sys.argv[1:]))
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has all it wants, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (AirtallyError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"airtally: {named or error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    return status
