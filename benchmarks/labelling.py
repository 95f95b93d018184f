"""What the words, the labels and the detectors of impairments add to the CPU of live streams.

    python -m benchmarks.labelling RECORDING.mp3     # at 128 kb/s, and at least 75 s long

Twenty streams take turns, a second at a time, as in a worker. The rest is only decoding and recognising with a tiny
catalogue, without the network and the archive, so the shares in a daemon are lower.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from monitor.archive.words import WordFiles, Words
from monitor.base.secrets import Url
from monitor.catalogue import Catalogue
from monitor.config.streams import StreamConfig
from monitor.demo import synth
from monitor.pipeline.content_tap import ContentTap, warm_up_labelling
from monitor.pipeline.impairments import ChannelDetector, HissDetector
from monitor.pipeline.live import LiveStream
from monitor.pipeline.word_tap import WordTap
from monitor.recognition.recognizer import DEFAULT_THRESHOLD, Matcher
from monitor.recognition.warm_up import warm_up
from monitor.repeats.contours import warm_up_contours
from monitor.sources.demuxer import Demuxer
from monitor.sources.events import Audio
from monitor.sources.tracks import PacketDecoder, TrackChoice

_STREAMS, _SECONDS, _BYTES_A_SECOND = 20, 75, 16_000

spent_s: dict[str, float] = defaultdict(float)


def timed(owner: type, name: str) -> None:
    function: Callable[..., Any] = getattr(owner, name)

    def wrapper(*arguments: Any) -> Any:
        began = time.thread_time()
        result = function(*arguments)
        spent_s[owner.__name__] += time.thread_time() - began
        return result

    setattr(owner, name, wrapper)


def listen(matcher: Matcher, content: bytes, keep_words: Callable[[Words], None]) -> float:
    """Returns the seconds of audio that were heard."""
    config = StreamConfig(name="radio", url=Url("http://127.0.0.1/"))
    streams = [
        (
            Demuxer(TrackChoice()),
            PacketDecoder(),
            LiveStream(config, matcher, 1, DEFAULT_THRESHOLD, lambda _: None, keep_words),
        )
        for _ in range(_STREAMS)
    ]
    clocks = [0.0] * _STREAMS
    for second in range(_SECONDS):
        for number, (demuxer, decoder, live) in enumerate(streams):
            at = second * _BYTES_A_SECOND
            for run in demuxer.feed(content[at : at + _BYTES_A_SECOND]):
                for block in decoder.blocks(run):
                    start, clocks[number] = clocks[number], clocks[number] + block.duration_s
                    live.take(Audio(start, clocks[number], block.samples, block.original, start, block.balance))
    return sum(clocks)


def main(recording: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        catalogue = Catalogue(folder)
        catalogue.add_samples(synth.song(1, 20), "song")
        warm_up(matcher := Matcher(catalogue.index.snapshot()))
        warm_up_labelling()
        warm_up_contours()
        for owner, name in (
            (ContentTap, "hear"),
            (ContentTap, "take"),
            (WordTap, "hear"),
            (WordTap, "take"),
            (WordFiles, "add"),
            (HissDetector, "feed"),
            (ChannelDetector, "feed"),
        ):
            timed(owner, name)
        began = time.thread_time()
        files = (WordFiles(Path(folder), f"radio-{number}", "0") for number in cycle(range(_STREAMS)))
        heard_s = listen(matcher, recording.read_bytes(), lambda words: next(files).add(words.first, words.codes))
        all_s = time.thread_time() - began
    labels_s = spent_s["ContentTap"] - spent_s["HissDetector"]
    detectors_s = spent_s["HissDetector"] + spent_s["ChannelDetector"]
    words_s = spent_s["WordTap"] + spent_s["WordFiles"]
    rest_s = all_s - words_s - labels_s - detectors_s
    print(f"decoding and recognising: {3600 * rest_s / heard_s:.2f} CPU s an hour")
    for what, seconds in ("words", words_s), ("labels", labels_s), ("impairments", detectors_s):
        print(f"{what}: {3600 * seconds / heard_s:.2f} CPU s an hour, {seconds / rest_s:.1%} more")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
