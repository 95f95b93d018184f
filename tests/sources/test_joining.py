"""A stream of bare frames or of MPEG-TS is heard from whichever byte it is joined at.

FFmpeg has no encoder of HE-AAC. The files in he-aac/ are `sweep(6)` in stereo at 48 kHz, through
`fdkaac -p 5 -b 24000 -f 2` (v1.aac), `-p 29 -b 16000 -f 2` (v2.aac) and `-p 29 -b 16000 -f 10` (v2.loas).
"""

import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.samples import RATE_HZ
from monitor.sources.demuxer import Demuxer
from monitor.sources.framing import first_frame
from monitor.sources.tracks import PacketDecoder, TrackChoice
from tests.support.encoding import encode, position_s, sweep
from tests.support.programs import require

SECONDS = 6
HE_AAC = Path(__file__).with_name("he-aac")
FORMATS = [
    ("libmp3lame", "mp3", 44100, 128),
    ("libmp3lame", "mp3", 32000, 320),
    ("libmp3lame", "mp3", 22050, 32),
    ("libmp3lame", "mp3", 8000, 8),
    ("mp2", "mp2", 48000, 384),
    ("mp2", "mp2", 16000, 16),
    ("aac", "adts", 44100, 128),
    ("aac", "adts", 22050, 16),
    ("aac", "latm", 48000, 64),
    ("ac3", "ac3", 48000, 640),
    ("ac3", "ac3", 44100, 64),
    ("eac3", "eac3", 48000, 96),
    ("aac", "mpegts", 48000, 32),
    ("mp2", "mpegts", 48000, 192),
    ("ac3", "mpegts", 48000, 192),
]


def heard(data, piece_bytes):
    """What comes out while the sender is still connected."""
    demuxer, decoder = Demuxer(TrackChoice()), PacketDecoder()
    runs = [run for at in range(0, len(data), piece_bytes) for run in demuxer.feed(data[at : at + piece_bytes])]
    samples = [block.samples for run in runs for block in decoder.blocks(run)]
    failure = demuxer.failure
    demuxer.close()
    assert failure is None
    return np.concatenate(samples)


def check_joins(data, silent=False):
    """Half of the audio is sent. Some goes in the wait for tables, and FFmpeg holds back up to a kilobyte."""

    @given(st.integers(0, len(data) // 2), st.integers(100, 20_000))
    def check(at, piece_bytes):
        samples = heard(data[at : at + len(data) // 2], piece_bytes)
        assert SECONDS / 2 - 1.3 < len(samples) / RATE_HZ < SECONDS / 2 + 0.5
        if silent:
            assert np.abs(samples).max() < 1e-3
        else:
            assert position_s(samples[-RATE_HZ:]) == pytest.approx(SECONDS * (at / len(data) + 0.5) - 1.3, abs=1)

    check()


@pytest.mark.parametrize("silent", [False, True], ids=["sound", "silence"])
@pytest.mark.parametrize(("codec", "container", "rate_hz", "kbps"), FORMATS)
def test_a_stream_is_heard_from_any_byte(codec, container, rate_hz, kbps, silent):
    audio = (sweep(SECONDS)[:, None] + np.random.default_rng(1).normal(0, 0.05, (SECONDS * RATE_HZ, 2))) * (not silent)
    check_joins(encode(audio, codec=codec, format=container, to_hz=rate_hz, bit_rate=1000 * kbps), silent)


@pytest.mark.parametrize("name", ["v1.aac", "v2.aac", "v2.loas"])
def test_he_aac_is_heard_from_any_byte(name):
    check_joins((HE_AAC / name).read_bytes())


@pytest.mark.parametrize("name", ["v1.aac", "v2.aac"])
@pytest.mark.parametrize("container", ["mpegts", "flv", "mp4 -bsf:a aac_adtstoasc -frag_duration 1e6"])
def test_he_aac_is_heard_in_a_container(name, container):
    copy = f"-c copy -f {container} -".split()
    samples = heard(
        subprocess.check_output([require("ffmpeg"), "-nostdin", "-v", "error", "-i", HE_AAC / name, *copy]), 2000
    )
    assert len(samples) / RATE_HZ == pytest.approx(SECONDS, abs=0.5)
    assert position_s(samples[3 * RATE_HZ : 4 * RATE_HZ]) == pytest.approx(3.4, abs=0.15)


@pytest.mark.parametrize(("container", "options"), [("mp4", {"movflags": "delay_moov"}), ("matroska", {}), ("wav", {})])
def test_frames_inside_a_container_are_not_taken_for_a_bare_stream(container, options):
    demuxer = Demuxer(TrackChoice())
    demuxer.feed(encode(sweep(SECONDS), codec="ac3", format=container, to_hz=48000, bit_rate=64000, **options))
    demuxer.close()
    assert demuxer.opened
    assert not demuxer.joinable


def test_tracks_that_appear_in_mid_stream_do_no_harm():
    parts = [
        encode(sweep(1), codec="mp2", format="mpegts", to_hz=16000, mpegts_start_pid=str(300 + n)) for n in range(9)
    ]
    ours = encode(sweep(SECONDS), codec="mp2", format="mpegts", to_hz=16000)
    assert len(heard(b"".join([ours, *parts, ours]), 2000)) / RATE_HZ > 2 * SECONDS - 1


def test_rubbish_holds_no_frames():
    assert first_frame(random.Random(1).randbytes(1 << 20)) is None
