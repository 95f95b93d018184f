"""The documented Python API: recognition and words for other programs, from arrays at any sample rate."""

from collections.abc import Iterable
from typing import TypedDict

from numpy.typing import ArrayLike

from monitor.audio import Converter
from monitor.base.samples import RATE_HZ, Samples
from monitor.catalogue import Catalogue
from monitor.pipeline.files import PlayEvent, Scanner, catalogue_snapshot
from monitor.recognition.fingerprint.block import Block, Blocks
from monitor.recognition.fingerprint.describe import FramePicker
from monitor.recognition.fingerprint.registry import DEFAULT_METHODS, load_method, shipped_model
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.sighting import DEFAULT_THRESHOLD


class Listener:
    """Finds the catalogue's references in one stream of audio. It stores nothing."""

    def __init__(
        self, catalogue: Catalogue, rate_hz: float, *, stream: str = "stream", threshold: float = DEFAULT_THRESHOLD
    ) -> None:
        self._rate_hz = rate_hz
        self._converter = Converter()
        self._scanner = Scanner(Recognizer(Matcher(catalogue_snapshot(catalogue.data_dir)), threshold), stream)

    def feed(self, samples: ArrayLike) -> list[PlayEvent]:
        """Take the next audio, of shape (frames,) or (frames, channels), and return the events that it raises."""
        return self._scanner.feed(self._converter.feed(samples, self._rate_hz))

    def finish(self) -> list[PlayEvent]:
        """The audio stops here, which ends every open play."""
        return self._scanner.feed(self._converter.finish()) + self._scanner.finish()


class Frame(TypedDict):
    frame: int
    time: float
    """Of its centre, in seconds."""
    silent: bool
    words: list[int]


class Fingerprinter:
    """Gives the frames that a reference would keep. `model` is the content of a model file."""

    def __init__(self, rate_hz: float, method: str = DEFAULT_METHODS[0], model: bytes | None = None) -> None:
        self._rate_hz = rate_hz
        self._method = load_method(method, model or shipped_model(method))
        self._converter, self._blocks, self._picker = Converter(), Blocks(), FramePicker(self._method)
        self._length_samples = self._count = 0

    def feed(self, samples: ArrayLike) -> list[Frame]:
        """Take the next audio, of shape (frames,) or (frames, channels). How it is cut into chunks changes nothing."""
        return self._take(self._converter.feed(samples, self._rate_hz))

    def finish(self) -> list[Frame]:
        """The audio stops here: return the frames that were waiting for more."""
        return self._take(self._converter.finish()) + self._frames(self._blocks.flush(self._method.lag_samples))

    def _take(self, samples: Samples) -> list[Frame]:
        self._length_samples += len(samples)
        return self._frames(self._blocks.feed(samples))

    def _frames(self, blocks: Iterable[Block]) -> list[Frame]:
        kept: list[Frame] = []
        step_s = self._method.stride * self._method.hop_samples / RATE_HZ
        for block in blocks:
            frames = self._picker.feed(block, self._length_samples)
            rows = zip(frames.words.tolist(), (frames.weights == 0).all(axis=1).tolist(), strict=True)
            for number, (words, silent) in enumerate(rows, self._count):
                kept.append({"frame": number, "time": round(number * step_s, 3), "silent": silent, "words": words})
            self._count += len(frames.words)
        return kept
