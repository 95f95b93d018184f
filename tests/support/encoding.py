"""Encoding test audio in this process, and audio that tells its own position."""

import io

import av
import numpy as np

from monitor.base.samples import RATE_HZ

_BASE_HZ = 400
_RISE_HZ_PER_S = 10


def encode(audio, rate_hz=RATE_HZ, codec="libmp3lame", format="mp3", *, to_hz=None, bit_rate=32000, tags=None, **muxer):
    """The bytes of a file with this audio, of shape (frames,) or (frames, channels). `muxer` holds FFmpeg's options."""
    planes = np.ascontiguousarray(np.atleast_2d(np.asarray(audio, np.float32).T))
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(planes)]
    file = io.BytesIO()
    with av.open(file, "w", format, container_options=muxer) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=to_hz or rate_hz, layout=layout)
        stream.bit_rate, stream.codec_context.thread_count = bit_rate, 1
        quickest = {"libmp3lame": {"compression_level": "9"}, "libopus": {"compression_level": "0"}}
        stream.options = {"aac_coder": "fast", "strict": "experimental", **quickest.get(codec, {})}
        frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
        frame.sample_rate, frame.pts = rate_hz, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def live_mp3(audio, rate_hz=RATE_HZ, **options):
    """Bare MP3 frames at a constant bit rate, as a station sends them."""
    return encode(audio, rate_hz, write_xing="0", id3v2_version="0", **options)


def sweep(seconds, rate_hz=RATE_HZ, start_s=0):
    """A tone whose pitch rises steadily, for up to five minutes."""
    time_s = start_s + np.arange(round(seconds * rate_hz)) / rate_hz
    return (0.3 * np.sin(2 * np.pi * time_s * (_BASE_HZ + _RISE_HZ_PER_S * time_s / 2))).astype(np.float32)


def position_s(samples):
    """Where in a `sweep` the middle of these samples is."""
    size = 1 << 16
    spectrum = np.abs(np.fft.rfft(samples[:size] * np.hanning(len(samples[:size])), size))
    return (np.argmax(spectrum) * RATE_HZ / size - _BASE_HZ) / _RISE_HZ_PER_S
