"""Whatever can be monitored can be played back."""

from itertools import accumulate

import pytest

from monitor.archive.clips import write_clip
from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from tests.support.encoding import encode, position_s, sweep
from tests.support.recorded import NOON, received, record


@pytest.mark.parametrize(
    ("codec", "format", "rate_hz"),
    [
        ("wmav2", "asf", 44100),
        ("adpcm_ms", "wav", 22050),
        ("adpcm_ima_wav", "wav", 22050),
        ("adpcm_swf", "flv", 22050),
        ("g726", "wav", 8000),
        ("g722", "wav", 16000),
        ("nellymoser", "flv", 22050),
        ("pcm_mulaw", "wav", 8000),
        ("pcm_s24be", "aiff", 48000),
        ("eac3", "eac3", 48000),
    ],
)
def test_a_clip_holds_the_air_in_a_rarer_codec(tmp_path, codec, format, rate_hz):
    record(tmp_path, received(encode(sweep(12), codec=codec, format=format, to_hz=rate_hz)))
    samples = read_file(write_clip(tmp_path, "radio", NOON + 4, NOON + 8, tmp_path / "clip"))
    assert len(samples) / RATE_HZ == pytest.approx(4, abs=0.25)
    assert [position_s(samples[:RATE_HZ]), position_s(samples[-RATE_HZ:])] == pytest.approx([4.5, 7.5], abs=0.25)


def test_no_packet_is_left_out_however_little_arrives_at_a_time():
    content = encode(sweep(3), codec="pcm_s24be", format="aiff", to_hz=96000)
    events = received(content)
    kept = b"".join(packet for event in events for packet in event.original.packets)
    assert kept == content[-3 * 3 * 96000 :][: len(kept)] and len(kept) > 2.8 * 3 * 96000
    lengths_s = [sum(map(len, event.original.packets)) / 3 / 96000 for event in events]
    starts = [event.original_start - NOON for event in events]
    assert starts == pytest.approx([0, *accumulate(lengths_s[:-1])], abs=0.005)
