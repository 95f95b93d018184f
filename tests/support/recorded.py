"""Recorded air at any date, made without waiting for it."""

import numpy as np
from scipy.signal import correlate

from monitor.archive.janitor import Janitor
from monitor.archive.recorder import Recorder
from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from monitor.config.archive import ArchiveConfig
from monitor.ledger import Ledger
from monitor.pipeline.live import LiveStream
from monitor.recognition.recognizer import DEFAULT_THRESHOLD, Matcher
from monitor.runtime.air_tasks import on_hold, retentions
from monitor.runtime.intake import enter
from monitor.sources.demuxer import Demuxer
from monitor.sources.events import Audio
from monitor.sources.tracks import PacketDecoder, TrackChoice
from store.index import Index
from store.journal import Journal
from tests.support.listening import stream_config

NOON = 1_780_315_200.0
"""2026-06-01T12:00Z"""


def received(content, start=NOON):
    """What a listener tells of a stream that sends these bytes."""
    demuxer, decoder, events = Demuxer(TrackChoice()), PacketDecoder(), []
    runs = [run for at in range(0, len(content), 4096) for run in demuxer.feed(content[at : at + 4096])]
    for block in (block for run in runs + demuxer.close() for block in decoder.blocks(run)):
        end = start + block.duration_s
        events.append(Audio(start, end, block.samples, block.original, start + block.held_s, block.balance))
        start = events[-1].end
    return events


def record(data, events, stream="radio", **settings):
    recorder = Recorder(data, ArchiveConfig(**settings))
    for event in events:
        recorder.take(stream, event)
    recorder.close()


def tidy(data, now=NOON, spots=lambda *_: [], **settings):
    Janitor(data, ArchiveConfig(**settings), spots, lambda: on_hold(data), lambda: retentions(data)).tidy(now)


class Live:
    """A worker and the daemon's intake in one, for one stream."""

    def __init__(self, data, stream="radio", keep_words=None):
        self._data = data
        config = stream_config("http://127.0.0.1/", name=stream)
        self._follower = LiveStream(config, *self._catalogue(), DEFAULT_THRESHOLD, self._enter, keep_words)
        self._journal = Journal(data)
        self._journal.streams.declare(stream, "UTC")

    def _catalogue(self):
        snapshot = Index(self._data).snapshot()
        return Matcher(snapshot), snapshot.next_number

    def _enter(self, messages):
        enter(self._journal, messages)

    def hear(self, events):
        for event in events:
            self._follower.take(event)
        self._follower.report()
        return self

    def reload(self):
        self._follower.use(*self._catalogue())

    def stop(self):
        self._follower.stop("stopped", announce=False)
        Ledger(self._journal).settle(everything=True)
        self._journal.close()


def edges_s(path, audio):
    """How much earlier than `audio` a clip of it starts, and how much later it ends."""
    clip = read_file(path)
    likeness = correlate(clip, audio)
    assert likeness.max() > 0.5 * np.linalg.norm(audio) ** 2, "the clip does not hold this audio"
    early = np.argmax(likeness) - len(audio) + 1
    return early / RATE_HZ, (len(clip) - early - len(audio)) / RATE_HZ
