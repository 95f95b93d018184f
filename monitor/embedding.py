"""Recognition for other Python programs, from arrays at any sample rate."""

from numpy.typing import ArrayLike

from monitor.audio import Converter
from monitor.catalogue import Catalogue
from monitor.recognizer import Matcher
from monitor.scanning import PlayEvent, Scanner, catalogue_snapshot
from monitor.sighting import DEFAULT_THRESHOLD


class Listener:
    """Finds the catalogue's references in one stream of audio. It stores nothing."""

    def __init__(
        self, catalogue: Catalogue, rate_hz: float, *, stream: str = "stream", threshold: float = DEFAULT_THRESHOLD
    ) -> None:
        self._rate_hz = rate_hz
        self._converter = Converter()
        self._scanner = Scanner(Matcher(catalogue_snapshot(catalogue.data_dir)), stream, threshold)

    def feed(self, samples: ArrayLike) -> list[PlayEvent]:
        """Take the next audio, of shape (frames,) or (frames, channels), and return the events that it raises."""
        return self._scanner.feed(self._converter.feed(samples, self._rate_hz))

    def finish(self) -> list[PlayEvent]:
        """The audio stops here, which ends every open play."""
        return self._scanner.feed(self._converter.finish()) + self._scanner.finish()
