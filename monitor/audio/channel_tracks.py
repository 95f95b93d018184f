"""Masters that hold each channel of their mix as a mono track of its own, as MXF files do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.stream import Discard, Disposition

from monitor.audio.conversion import MAX_CHANNELS, Converter
from monitor.audio.decoding import Decoder
from monitor.base.samples import RATE_HZ, Samples

_LOSSLESS = ("pcm_", "flac", "alac")
_ALTERNATIVE = Disposition.dub | Disposition.comment | Disposition.hearing_impaired | Disposition.visual_impaired
_MOST_LAG_SAMPLES = 60 * RATE_HZ  # A track that is further behind the others has ended.


def channel_tracks(main: AudioStream) -> list[AudioStream]:
    """The tracks that make one mix together with the main one. The demuxer is told to read them all.

    Channels are lossless mono tracks of one rate and language. Other tracks are alternatives to the main one, and so
    are all those of a transport stream, which may belong to other programmes.
    """
    if main.container.format.name == "mpegts" or not _is_channel(main):
        return [main]
    tracks = [track for track in main.container.streams.audio if _is_channel(track) and _kind(track) == _kind(main)]
    for track in tracks[:MAX_CHANNELS]:
        track.discard = Discard.default
    return tracks[:MAX_CHANNELS]


def _is_channel(track: AudioStream) -> bool:
    context = track.codec_context
    if context is None or track.disposition & _ALTERNATIVE:
        return False
    return context.channels == 1 and context.codec.canonical_name.startswith(_LOSSLESS)


def _kind(track: AudioStream) -> tuple[int, str]:
    return track.codec_context.sample_rate, track.language or "und"


class ChannelMixer:
    """Decodes channel tracks, whose packets come interleaved, and mixes them down. It is used as a `Decoder` is."""

    held_s = 0.0

    def __init__(self, tracks: Sequence[AudioStream]) -> None:
        self._decoders = {track.index: Decoder(track.codec_context) for track in tracks}
        self._unmixed = [np.empty(0, np.float32) for _ in tracks]
        self._converter = Converter()

    @property
    def mostly_damaged(self) -> bool:
        return any(decoder.mostly_damaged for decoder in self._decoders.values())

    def decode(self, packets: Iterable[av.Packet[Any]]) -> Samples:
        by_track: dict[int, list[av.Packet[Any]]] = {index: [] for index in self._decoders}
        for packet in packets:
            by_track[packet.stream_index].append(packet)
        decoded = [decoder.decode(by_track[index]) for index, decoder in self._decoders.items()]
        return self._mix(decoded, _MOST_LAG_SAMPLES)

    def finish(self) -> Samples:
        return self._converter.finish()

    def drain(self) -> Samples:
        mixed = self._mix([decoder.drain() for decoder in self._decoders.values()], 0)
        return np.concatenate([mixed, self.finish()])

    def _mix(self, decoded: list[Samples], most_lag_samples: int) -> Samples:
        """Mix as far as all channels have come. One that lags by more than it may is taken for silent."""
        channels = [np.concatenate(parts) for parts in zip(self._unmixed, decoded, strict=True)]
        count = max(min(map(len, channels)), max(map(len, channels)) - most_lag_samples)
        self._unmixed = [channel[count:] for channel in channels]
        planes = [np.pad(channel[:count], (0, max(0, count - len(channel)))) for channel in channels]
        return self._converter.feed_planes(planes, RATE_HZ)
