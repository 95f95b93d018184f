"""Searching the words on this machine's disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.archive.words import FILE_FRAMES, FRAME_S, Codes, WordFiles, frame_at
from monitor.repeats.paths import paths
from monitor.repeats.query import LONGEST_FOLLOWED_S, SAME_RECORDING_BITS, Match, Query, Windows
from monitor.repeats.seeds import SeedTable

_REPEAT_STEP, _REPEAT_DIFFERENCE = 4, 0.3
_LEAST_MATCH_S = 3.0


def seeds_in(
    files: WordFiles, table: SeedTable, start: float, end: float, step: int, most_difference: float
) -> Iterator[NDArray[np.int64]]:
    """For each file that has any in a stretch of time, rows of a frame since 1970 and a frame of the query."""
    for number in files.numbers(start, end):
        first = max(number * FILE_FRAMES, frame_at(start))
        seeds = table.seeds(files.read(first, min((number + 1) * FILE_FRAMES, frame_at(end))), step, most_difference)
        if len(seeds):
            yield seeds + np.array([first, 0])


def find_matches(data_dir: Path, query: Query, windows: Windows, even_bits: float) -> list[Match]:
    """The copies of parts of a query that reach into the windows, each followed to its ends."""
    table, reach, found = SeedTable(query), frame_at(LONGEST_FOLLOWED_S), list[Match]()
    for stream, spans in windows.items():
        files = WordFiles(data_dir, stream, query.model)
        for span in spans:
            for seeds in seeds_in(files, table, *span, _REPEAT_STEP, _REPEAT_DIFFERENCE):
                origin = int(seeds[0, 0]) - reach
                air = files.read(origin, int(seeds[-1, 0]) + reach)
                found += _followed(table, stream, origin, air, seeds - np.array([origin, 0]), even_bits)
    return found


def matches_with(table: SeedTable, named_codes: Iterable[tuple[str, bytes]]) -> Iterator[Match]:
    """The same, in words that are not the air's. Each match has the name for its stream, and frames from 0 on."""
    for name, content in named_codes:
        codes = np.frombuffer(bytearray(content), np.uint64).reshape(-1, 2)
        if len(seeds := table.seeds(codes, 1, _REPEAT_DIFFERENCE)):
            yield from _followed(table, name, 0, codes, seeds, SAME_RECORDING_BITS)


def _followed(
    table: SeedTable, stream: str, origin: int, air: Codes, seeds: NDArray[np.int64], even_bits: float
) -> Iterator[Match]:
    for first, end, low, high, offset, share in paths(air, table.codes, seeds, even_bits).tolist():
        if (end - first) * FRAME_S >= _LEAST_MATCH_S:
            yield Match(stream, origin + int(first), origin + int(end), int(low), int(high), origin + offset, share)
