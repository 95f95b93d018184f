import shutil
from pathlib import Path

import av
import numpy as np
import pytest

from monitor.archive import Archive, NotHeldError
from monitor.archive.clips import write_clip
from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from monitor.sources.events import Audio, Pcm, SourceDown
from store.journal import Journal
from tests.support.cli import airtally
from tests.support.encoding import encode, live_mp3, position_s, sweep
from tests.support.recorded import NOON, received, record, tidy

MP3 = live_mp3(sweep(30))
STEREO = np.stack([sweep(12)] * 2, axis=1)


def span_s(path):
    """Which part of the sweep a clip holds."""
    samples = read_file(path)
    return position_s(samples[:RATE_HZ]) - 0.5, position_s(samples[-RATE_HZ:]) + 0.5, len(samples) / RATE_HZ


def packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


@pytest.mark.parametrize(
    ("codec", "format", "rate_hz", "suffix"),
    [
        ("libmp3lame", "mp3", 44100, ".mp3"),
        ("aac", "adts", 44100, ".m4a"),
        ("aac", "flv", 22050, ".m4a"),
        ("vorbis", "ogg", 44100, ".ogg"),
        ("libopus", "ogg", 48000, ".ogg"),
        ("aac", "latm", 48000, ".flac"),
        ("mp2", "mpegts", 16000, ".flac"),
        ("ac3", "mpegts", 48000, ".flac"),
        ("flac", "ogg", 11025, ".flac"),
        ("pcm_mulaw", "wav", 8000, ".flac"),
    ],
)
def test_a_clip_is_the_air_asked_for_in_the_senders_own_packets(tmp_path, codec, format, rate_hz, suffix):
    events = received(content := encode(STEREO, codec=codec, format=format, to_hz=rate_hz, bit_rate=96000))
    record(tmp_path, events, file_s=3)
    path = write_clip(tmp_path, "radio", NOON + 2.5, NOON + 9, tmp_path / "clip")
    assert path == tmp_path / f"clip{suffix}"
    assert span_s(path) == pytest.approx((2.5, 9, 6.5), abs=0.25)
    if suffix != ".flac":
        assert all(packet[:100] in content for packet in packets(path)[1:10])
        with av.open(str(path)) as container:
            assert container.duration / 1e6 == pytest.approx(6.5, abs=0.2)


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".ogg", ".flac", ".wav"])
def test_a_clip_can_be_had_as_any_kind_of_file(tmp_path, suffix):
    record(tmp_path, received(encode(STEREO, codec="mp2", format="mp2", to_hz=16000)))
    path = write_clip(tmp_path, "radio", NOON + 3, NOON + 6, tmp_path / "clip", suffix)
    assert path.suffix == suffix and span_s(path) == pytest.approx((3, 6, 3), abs=0.2)


def test_a_gap_is_silence_and_what_follows_keeps_its_time_even_in_another_codec(tmp_path):
    before = received(live_mp3(sweep(6)))
    after = received(encode(np.stack([sweep(6, start_s=10)] * 2, axis=1), codec="aac", format="adts"), NOON + 10)
    record(tmp_path, [*before, SourceDown(NOON + 6, "gone"), *after])
    path = write_clip(tmp_path, "radio", NOON + 2, NOON + 15, tmp_path / "clip")
    assert path.suffix == ".flac" and span_s(path) == pytest.approx((2, 15, 13), abs=0.2)
    assert not read_file(path)[5 * RATE_HZ : 7 * RATE_HZ].any()


def test_air_that_a_server_sent_again_after_a_restart_comes_once(tmp_path):
    record(tmp_path, received(live_mp3(sweep(10))))
    record(tmp_path, received(live_mp3(sweep(10, start_s=5.3)), NOON + 5.3))
    path = write_clip(tmp_path, "radio", NOON + 2, NOON + 14, tmp_path / "clip")
    assert path.suffix == ".mp3" and span_s(path) == pytest.approx((2, 14, 12), abs=0.25)
    tidy(tmp_path)
    assert Archive(tmp_path).hours_held("radio") * 3600 == pytest.approx(15.3, abs=0.3)


def test_exported_air_is_a_clip_on_another_machine_however_often_it_comes(tmp_path):
    record(tmp_path / "node", received(MP3), file_s=4)
    hub = Archive(tmp_path / "hub")
    excerpts = list(Archive(tmp_path / "node").export("radio", NOON + 5, NOON + 15))
    assert all(map(hub.keep, excerpts)) and not any(map(hub.keep, excerpts))
    path = write_clip(tmp_path / "hub", "radio", NOON + 6, NOON + 14, tmp_path / "clip")
    assert path.suffix == ".mp3" and span_s(path) == pytest.approx((6, 14, 8), abs=0.2)
    assert hub.hours_held("radio") == 0
    with pytest.raises(NotHeldError):
        write_clip(tmp_path / "hub", "radio", NOON + 20, NOON + 25, tmp_path / "clip")


@pytest.fixture
def clip(tmp_path, monkeypatch):
    record(tmp_path / "data", received(MP3), "Radio / Ü")
    with Journal(tmp_path / "data") as journal:
        journal.streams.declare("Radio / Ü", "Europe/Paris")
    monkeypatch.chdir(tmp_path)

    def run(start="2026-06-01T14:00:05", end="2026-06-01T14:00:10", *more, stream="Radio / Ü"):
        return airtally("clip", "--data", "data", "--stream", stream, "--from", start, "--to", end, *more)

    return run


def test_the_command_saves_a_stretch_given_in_the_streams_zone(clip):
    outcome = clip()
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "Radio_20260601T140005.mp3\n", "")
    assert span_s(outcome.stdout.strip()) == pytest.approx((5, 10, 5), abs=0.2)
    assert clip("2026-06-01 12:00:05Z", "2026-06-01 12:00:10Z", "--margin", "2", "-o", "http:a.b.WAV").status == 0
    assert span_s(Path("http:a.b.WAV").absolute()) == pytest.approx((3, 12, 9), abs=0.2)


def test_the_command_says_what_is_missing(clip):
    partly = clip("2026-06-01", "2026-06-01")
    assert partly.status == 0 and "is not held: the clip runs from 2026-06-01T14:00:00.000+02:00" in partly.stderr
    assert partly.stdout.startswith("Radio_20260601T140000")
    none = clip("2026-06-01T15:00", "2026-06-01T15:01")
    assert none.status == 1 and "its air reaches from 2026-06-01T14:00:00" in none.stderr
    shutil.rmtree("data/air")
    assert "none of its air" in clip().stderr


def test_the_command_refuses_bad_input_in_one_line_and_leaves_no_file(clip, tmp_path):
    times = "2026-06-01T14:00:05", "2026-06-01T14:00:10"
    for outcome, status, words in [
        (clip(stream="radio / ü"), 2, "did you mean 'Radio / Ü'"),
        (clip(*reversed(times)), 2, "must end after it starts"),
        (clip("2026-05-01", "2026-06-01"), 2, "within 25 hours"),
        (clip("2026-10-25T02:30", "2026-10-25T04:00"), 2, "the clocks change"),
        (clip("noon"), 2, "not a date or time"),
        (clip(*times, "--margin", "nan"), 2, "--margin"),
        (clip(*times, "-o", "clip.doc"), 2, "clip.doc is no folder"),
        (clip(*times, "-o", "absent/clip.mp3"), 1, "cannot write absent/clip.mp3: No such file"),
        (clip(*times, "pl_0000000000000001"), 2, "or else --stream"),
        (airtally("clip", "--data", "data"), 2, "give a play's id"),
        (airtally("clip", "--data", "data", "pl_1"), 1, "there is no play 'pl_1'"),
    ]:
        assert (outcome.status, outcome.stderr.count("\n")) == (status, 1) and words in outcome.stderr, outcome
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize(("rate_hz", "channel_count"), [(8000, 1), (44100, 2), (96000, 8)])
def test_a_sound_card_of_any_shape_is_kept_as_opus_at_its_times(tmp_path, rate_hz, channel_count):
    frames = np.stack([sweep(7, rate_hz)] * channel_count, axis=1)
    pieces = enumerate(np.split(frames, 10))
    nothing = np.empty(0, np.float32)
    cuts = [NOON + 0.7 * number for number in range(11)]
    record(
        tmp_path, [Audio(cuts[n], cuts[n + 1], nothing, Pcm(piece, rate_hz), cuts[n]) for n, piece in pieces], file_s=2
    )
    path = write_clip(tmp_path, "radio", NOON + 3, NOON + 6, tmp_path / "clip")
    assert path.suffix == ".ogg" and span_s(path) == pytest.approx((3, 6, 3), abs=0.1)
