"""Many hours of unknown air without their audio: real words in a random order, so that their keys are as skewed."""

from pathlib import Path

import numpy as np

from monitor.archive.air_files import air_file_name
from monitor.archive.folders import AirFolder, stream_folder
from monitor.archive.words import FILE_FRAMES, Codes, WordFiles, frame_at
from monitor.repeats.model import word_model_in
from store.index import Index
from store.intervals import Interval
from store.journal import Journal
from store.journal.records import Monitored

_FILE_S = 600


class SimulatedAir:
    def __init__(self, data: Path, real: Codes) -> None:
        self._data, self._random = data, np.random.default_rng(0)
        self._pool = np.resize(self._random.permutation(real[real[:, 0] != 0]), (len(real) + FILE_FRAMES, 2)).view(
            np.uint16
        )
        self._model = word_model_in(data).digest

    def add(self, stream: str, start: float, end: float, *, compared: bool) -> None:
        """The air is on record as searched for the present catalogue. Its files are empty."""
        files = WordFiles(self._data, stream, self._model)
        for first in range(frame_at(start), frame_at(end), FILE_FRAMES):
            words = np.empty((min(FILE_FRAMES, frame_at(end) - first), 8), np.uint16)
            for region, at in enumerate(self._random.integers(len(self._pool) - FILE_FRAMES, size=4)):
                words[:, region::4] = self._pool[at : at + len(words), region::4]
            files.add(first, words.view(np.uint64))
        for at in np.arange(start, end, _FILE_S).tolist():
            folder = AirFolder(stream_folder(self._data, stream), clips=False).folder_for(at)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / air_file_name(at, (min(at + _FILE_S, end), 0))).touch()
        with Journal(self._data) as journal:
            journal.streams.ensure(stream)
            journal.air.add_monitored(stream, Monitored(start, end, Index(self._data).snapshot().next_number))
            for comparison in ("streams", "repeats") if compared else ():
                journal.comparisons.note_done(comparison, self._model, stream, [Interval(start, end)], 0)
