"""Files whose audio is in several tracks, moves between tracks, or has holes."""

import io

import av
import numpy as np
import pytest

from monitor.audio import read_file
from monitor.audio.files import in_chunks, read_timed
from monitor.base.samples import RATE_HZ
from tests.support.encoding import encode

_RATE_HZ = 48_000


def tone(hz, seconds=2, rate_hz=_RATE_HZ):
    return (0.3 * np.sin(2 * np.pi * hz * np.arange(seconds * rate_hz) / rate_hz)).astype(np.float32)


def tones_in(samples):
    spectrum = np.abs(np.fft.rfft(samples[:RATE_HZ]))
    return [hz for hz in (300, 500, 700) if spectrum[hz] > 0.1 * spectrum.max()]


def several_tracks(format, codec, languages):
    file = io.BytesIO()
    with av.open(file, "w", format) as container:
        tracks = [container.add_stream(codec, rate=_RATE_HZ, layout="mono") for _ in languages]
        for track, language in zip(tracks, languages, strict=True):
            track.metadata["language"] = language
        for track, hz in zip(tracks, (300, 500, 700), strict=True):
            frame = av.AudioFrame.from_ndarray(tone(hz)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = _RATE_HZ, 0
            container.mux(track.encode(frame) + track.encode(None))
    return file.getvalue()


@pytest.mark.parametrize(
    ("format", "codec", "languages", "heard"),
    [
        ("mov", "pcm_s24le", ["eng"] * 3, [300, 500, 700]),
        ("matroska", "flac", ["und"] * 3, [300, 500, 700]),
        ("mov", "pcm_s24le", ["eng", "eng", "spa"], [300, 500]),
        ("mpegts", "mp2", ["eng"] * 3, [300]),
    ],
)
def test_channel_tracks_are_mixed_but_not_languages_or_programmes(tmp_path, format, codec, languages, heard):
    (file := tmp_path / "master").write_bytes(several_tracks(format, codec, languages))
    samples = read_file(file)
    assert (tones_in(samples), len(samples) / RATE_HZ) == (heard, pytest.approx(2, abs=0.05))


def transport_stream(hz, seconds=2, codec="mp2", **muxer):
    return encode(tone(hz, seconds), _RATE_HZ, codec, "mpegts", bit_rate=64000, **muxer)


@pytest.mark.parametrize(
    "change",
    [{"mpegts_start_pid": "300"}, {"codec": "aac"}, {"mpegts_start_pid": "300", "mpegts_service_id": "9"}],
    ids=["PID", "codec", "programme"],
)
def test_a_transport_streams_audio_is_followed_when_it_moves_and_moves_back(tmp_path, change):
    (file := tmp_path / "a.ts").write_bytes(
        transport_stream(300) + transport_stream(500, **change) + transport_stream(700)
    )
    samples = read_file(file)
    assert [tones_in(samples[round(at_s * RATE_HZ) :]) for at_s in (0.5, 2.5, 4.5)] == [[300], [500], [700]]
    assert len(samples) / RATE_HZ == pytest.approx(6, abs=0.2)


def stretches(file):
    return [(round(chunk.start_s), round(chunk.end_s)) for chunk in in_chunks(read_timed(file), 999)]


@pytest.mark.parametrize(
    ("offset_s", "expected"), [(2, [(0, 4)]), (42, [(0, 2), (42, 44)]), (0, [(0, 4)]), (50_000, [(0, 4)])]
)
def test_a_jump_in_the_timestamps_is_a_hole_unless_the_clock_was_set_anew(tmp_path, offset_s, expected):
    (file := tmp_path / "a.ts").write_bytes(
        transport_stream(300) + transport_stream(500, output_ts_offset=str(offset_s))
    )
    assert stretches(file) == expected


def test_one_damaged_timestamp_is_no_hole(tmp_path):
    content = bytearray(transport_stream(300, 6))
    content[content.index(b"\0\0\1\xc0", len(content) // 2) + 10] ^= 1  # This adds 47 s.
    (file := tmp_path / "a.ts").write_bytes(content)
    assert stretches(file) == [(0, 6)]
