"""Hours of air in no time: made-up words, beside air files that have only their names."""

import zlib

import numpy as np

from monitor.archive.air_files import air_file_name
from monitor.archive.folders import AirFolder, stream_folder
from monitor.archive.words import FRAME_S, WordFiles, frame_at
from monitor.repeats.model import word_model_in
from store.journal import Journal


def sound(name, seconds):
    """The same words for the same name."""
    return np.random.default_rng(zlib.crc32(name.encode())).integers(2, 2**64, (frame_at(seconds), 2), np.uint64)


def put_on_air(data, stream, start, *items):
    """Each item is words, or a number of seconds that air only once. One bit in 16 is wrong. Returns the end."""
    random = np.random.default_rng(zlib.crc32(f"{stream} {start}".encode()))
    parts = [item if isinstance(item, np.ndarray) else sound(str(random.random()), item) for item in items]
    codes = np.concatenate(parts)
    codes ^= np.bitwise_and.reduce(random.integers(0, 2**64, (4, *codes.shape), np.uint64))
    end = start + len(codes) * FRAME_S
    WordFiles(data, stream, word_model_in(data).digest).add(frame_at(start), codes)
    folder = AirFolder(stream_folder(data, stream), clips=False).folder_for(start)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / air_file_name(start, (end, 0))).touch()
    with Journal(data) as journal:
        journal.streams.declare(stream, "UTC")
    return end
