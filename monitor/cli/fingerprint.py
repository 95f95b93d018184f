"""`airtally fingerprint`: print a recording's 16-bit words, frame by frame."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from monitor.audio import stream_file
from monitor.catalogue.methods import choose_models
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.fingerprint.block import Block, Blocks
from monitor.fingerprint.method import Method
from monitor.fingerprint.registry import METHODS, load_method
from monitor.samples import RATE_HZ, Samples
from monitor.tabular import Row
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
    method = load_method(*next(iter(models.items())))
    print_rows(_rows(stream_file(arguments.file), method), ("frame", "time", "silent", "words"), arguments.format)
    return 0


def _rows(chunks: Iterable[Samples], method: Method) -> Iterator[Row]:
    """The frames that a reference would keep, each with the time of its centre."""
    length_samples, number = 0, -method.lag_frames

    def blocks() -> Iterator[Block]:
        nonlocal length_samples
        cutter = Blocks()
        for samples in chunks:
            length_samples += len(samples)
            yield from cutter.feed(samples)
        yield from cutter.flush(method.lag_samples)

    for frames in map(method.listener().feed, blocks()):
        for words, silent in zip(frames.words.tolist(), (frames.weights == 0).all(axis=1).tolist(), strict=True):
            centre = number * method.hop_samples
            if number % method.stride == 0 and 0 <= centre < length_samples:
                time_s = round(centre / RATE_HZ, 3)
                yield {"frame": number // method.stride, "time": time_s, "silent": silent, "words": words}
            number += 1
