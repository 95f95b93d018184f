"""Choosing a live container's audio track, and decoding its packets into blocks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from monitor.audio import mpegts
from monitor.audio.containers import choose_track
from monitor.audio.decoding import Decoder
from monitor.audio.tags import tags_of
from monitor.base.balance import Balance
from monitor.base.codec import Codec
from monitor.base.samples import RATE_HZ, Samples
from monitor.sources.events import Packets, Pcm
from monitor.sources.transport import SourceError, UndatedAudio

LIVE_OPTIONS = {
    "analyzeduration": "500000",
    "formatprobesize": "8192",  # FFmpeg would read a megabyte before it gave up on rubbish.
    "indexmem": "1024",  # The index for seeking would grow to a megabyte a stream.
    "ignore_length": "1",  # A WAV stream goes on past the 2 or 4 GB that its header states.
    "ignore_editlist": "1",  # Otherwise the codec's delay would be cut from the start of every fMP4 segment.
}
_BLOCK_PACKETS = 128
"""About three seconds. A busy worker comes round less often and gets longer blocks, which cost less for each second."""
_FINE_BLOCK_PACKETS = 8


@dataclass(frozen=True, slots=True)
class TrackChoice:
    """Which audio the user wants. By default it is the first track."""

    programme: int | None = None
    track: int | str | None = None


class AudioTrack:
    """The chosen track of a container, usable after that has closed. `head` is the container's first bytes."""

    def __init__(self, container: InputContainer, choice: TrackChoice, head: bytes = b"") -> None:
        self.stream = choose_track(container, _chosen(container, choice, head))
        self.context = context = self.stream.codec_context
        self.codec, self.extradata = context.codec.canonical_name, context.extradata
        self.setup = (self.codec, self.extradata, context.sample_rate, context.channels)
        self.title: str | None = None
        if container.format.name == "ogg":
            self.title = now_playing(tags_of(self.stream))


@dataclass(frozen=True, slots=True)
class PacketRun:
    """Consecutive packets of one track."""

    track: AudioTrack
    packets: list[av.Packet[Any]] = field(default_factory=list)


class PacketDecoder:
    """Keeps one decoder going from container to container, for as long as the codec's set-up stays the same."""

    def __init__(self) -> None:
        self._decoder: Decoder | None = None
        self._track: AudioTrack | None = None
        self._decoded: AudioTrack | None = None
        self._unsent: list[bytes] = []
        """A few short packets can vanish into the resampler. They go out with the next block."""
        self._held_s = 0.0
        self.title: str | None = None
        """A now-playing text that was just stated. It goes out with the next block."""
        self.fine = False
        """Whether blocks are kept short, because some of them will be left out and the others must not be."""

    def blocks(self, run: PacketRun) -> Iterator[UndatedAudio]:
        """Packets that are mostly damaged give no block: they are no audio, and must not count as time monitored."""
        decoder, track = self._prepare(run.track)
        most = _FINE_BLOCK_PACKETS if self.fine else _BLOCK_PACKETS
        size = math.ceil(len(run.packets) / math.ceil(len(run.packets) / most)) if run.packets else 1
        for at in range(0, len(run.packets), size):
            packets = run.packets[at : at + size]
            self._held_s, damaged_before = self._held_s if self._unsent else decoder.held_s, decoder.damaged_packets
            samples = decoder.decode(packets)
            self._unsent += map(bytes, packets)
            if 2 * (decoder.damaged_packets - damaged_before) >= len(packets):
                self._unsent = []
            elif len(samples):
                yield self._block(samples, track, decoder.balance, more_came=at + size < len(run.packets))

    def _block(self, samples: Samples, track: AudioTrack, balance: Balance | None, more_came: bool) -> UndatedAudio:
        codec = Codec(track.codec, track.context.sample_rate, track.context.channels, track.extradata)
        packets, title, self._unsent, self.title = self._unsent, self.title, [], None
        if codec.replayable:
            return UndatedAudio(samples, Packets(codec, packets), self._held_s, title, more_came, balance=balance)
        return UndatedAudio(samples, Pcm(samples[:, None], RATE_HZ, codec), 0, title, more_came, balance=balance)

    def _prepare(self, track: AudioTrack) -> tuple[Decoder, AudioTrack]:
        if track is not self._track and track.title is not None:
            self.title = track.title
        self._track = track
        if self._decoder is None or self._decoded is None:
            self._decoder, self._decoded = Decoder(track.context), track
        elif track.setup != self._decoded.setup:
            self._decoder.switch(track.context)
            self._decoded, self._unsent = track, []
        return self._decoder, self._decoded


def now_playing(tags: dict[str, str]) -> str:
    """The artist and the title, in the form that ICY metadata has them."""
    return " - ".join(tags[name] for name in ("artist", "title") if name in tags)


def pick(wanted: int | str, labels: list[set[str]]) -> int:
    """The place of the track that the user means, among tracks with these languages and names."""
    for place, names in enumerate(labels):
        if wanted == place + 1 or str(wanted).casefold() in {name.casefold() for name in names}:
            return place
    known = ", ".join(" ".join([str(place + 1), *sorted(names - {""})]) for place, names in enumerate(labels))
    raise SourceError(f"there is no audio track {wanted!r}; there are: {known}")


def _chosen(container: InputContainer, choice: TrackChoice, head: bytes) -> AudioStream:
    tracks = list(container.streams.audio)
    if choice.programme is not None:
        programmes = mpegts.programmes(head) if container.format.name == "mpegts" else {}
        if choice.programme not in programmes:
            known = ", ".join(map(str, sorted(programmes))) or "none"
            raise SourceError(f"there is no programme {choice.programme}; there are: {known}")
        tracks = [track for pid in programmes[choice.programme] for track in tracks if track.id == pid]
    if not tracks:
        raise SourceError("the stream has no audio track")
    labels = [{track.language or "", track.metadata.get("title", "")} for track in tracks]
    return tracks[pick(choice.track or 1, labels)]
