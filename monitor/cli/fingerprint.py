"""`airtally fingerprint`: print a recording's 16-bit words, frame by frame."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from monitor.api import Fingerprinter, Frame
from monitor.audio import stream_file
from monitor.base.samples import RATE_HZ
from monitor.catalogue.methods import choose_models
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.recognition.fingerprint.registry import METHODS
from store.index import Index


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording, or - for standard input")
    parser.add_argument(
        "--method", type=str.lower, choices=list(METHODS), help="default: the catalogue's first, or the default method"
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the catalogue's, or the shipped one")
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    wanted = [arguments.method] if arguments.method else []
    stored = Index(load_config(arguments.config, arguments.data).data).snapshot().models
    models = {name: model for name, model in stored.items() if name in wanted or not wanted}
    if arguments.model or not models:
        models = dict(choose_models(wanted, [arguments.model] if arguments.model else []))
    fingerprinter = Fingerprinter(RATE_HZ, *next(iter(models.items())))
    print_rows(_frames(arguments.file, fingerprinter), list(Frame.__annotations__), arguments.format)
    return 0


def _frames(file: str, fingerprinter: Fingerprinter) -> Iterator[Frame]:
    for samples in stream_file(file):
        yield from fingerprinter.feed(samples)
    yield from fingerprinter.finish()
