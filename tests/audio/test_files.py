import gc
import io
import os
import sys
import threading
from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio import AudioError, CutOffError, read_file, read_tags, stream_file
from monitor.audio.decoding import Decoder
from monitor.audio.files import check_length
from monitor.audio.ogg import OggChain
from monitor.base.samples import RATE_HZ
from tests.support.encoding import encode, live_mp3, position_s, sweep

FORMATS = {
    "wav": ("pcm_s24le", "wav", 96000),
    "aiff": ("pcm_s16be", "aiff", 8000),
    "flac": ("flac", "flac", 22050),
    "mp3": ("libmp3lame", "mp3", 44100),
    "m4a": ("aac", "ipod", 32000),
    "ogg": ("vorbis", "ogg", 44100),
    "opus": ("libopus", "ogg", 48000),
    "mka": ("flac", "matroska", 16000),
}


def recording(suffix, seconds=3, start_s=0, **options):
    codec, container, rate_hz = FORMATS[suffix]
    stereo = np.stack([sweep(seconds, start_s=start_s)] * 2, axis=1)
    return encode(stereo, codec=codec, format=container, to_hz=rate_hz, bit_rate=96000, **options)


@pytest.fixture
def saved(tmp_path):
    def save(data, name="take"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("suffix", FORMATS)
def test_sample_0_is_the_start_of_the_recording(saved, suffix):
    samples, original = read_file(saved(recording(suffix))), sweep(3)
    assert len(samples) == pytest.approx(len(original), abs=400)
    assert np.corrcoef(samples[: len(original) - 400], original[:-400])[0, 1] > 0.98


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_that_is_cut_off_is_an_error(saved, suffix):
    data = recording(suffix)
    with pytest.raises(AudioError, match=r"take: .*cut off"):
        read_file(saved(data[: len(data) // 2]))


def test_the_audio_before_a_cut_is_given_first(saved):
    data, pieces = recording("wav"), []
    with pytest.raises(CutOffError, match=r"1\.5 s of its 3\.0 s"):
        pieces.extend(stream_file(saved(data[: len(data) // 2])))
    assert sum(map(len, pieces)) == pytest.approx(1.5 * RATE_HZ, abs=10)


def test_files_whose_length_is_unstated_are_not_taken_for_cut_off(saved):
    piped = bytearray(recording("wav"))
    size_at = piped.index(b"data") + 4
    piped[4:8] = piped[size_at : size_at + 4] = b"\xff" * 4
    assert len(read_file(saved(piped))) == 3 * RATE_HZ
    varying = live_mp3(sweep(6), bit_rate=8000) + live_mp3(sweep(2), bit_rate=64000)
    assert len(read_file(saved(varying))) / RATE_HZ == pytest.approx(8, abs=0.4)


def test_pieces_join_to_the_whole(saved):
    path = saved(live_mp3(sweep(40)))
    pieces = list(stream_file(path, chunk_s=5))
    assert len(pieces) > 3
    assert np.array_equal(np.concatenate(pieces), read_file(path))


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "opus", "m4a"])
def test_a_pipe_gives_the_same_as_a_file(saved, monkeypatch, suffix):
    data, (reading, writing) = recording(suffix, 8), os.pipe()

    def send():
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            pipe.write(data[:2])
            pipe.write(data[2:])

    threading.Thread(target=send).start()
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert np.array_equal(read_file("-")[: 7 * RATE_HZ], read_file(saved(data))[: 7 * RATE_HZ])


def test_chained_ogg_can_change_its_codec(saved):
    samples = read_file(saved(recording("ogg") + recording("opus", start_s=3) + recording("ogg", start_s=6)))
    assert len(samples) / RATE_HZ == pytest.approx(9, abs=0.05)
    assert position_s(samples[7 * RATE_HZ : 8 * RATE_HZ]) == pytest.approx(7.5, abs=0.1)


@given(st.integers(1, 9000))
def test_an_ogg_chain_is_cut_at_its_links_however_its_bytes_arrive(size):
    links = [encode(sweep(seconds), codec="flac", format="ogg") for seconds in (0.3, 0.1)]
    links.insert(1, links[0][:-100])
    source = io.BytesIO(b"".join(links))

    class Dripping:
        def read(self, _):
            return source.read(size)

    chain = OggChain(Dripping())
    for link in links:
        assert b"".join(iter(lambda: chain.read(1000), b"")) == link
        assert chain.next_link() == (link is not links[-1])


def test_rate_and_channels_can_change_within_mp3(saved):
    stereo = np.stack([sweep(3, start_s=3)] * 2, axis=1)
    samples = read_file(saved(live_mp3(sweep(3)) + live_mp3(stereo, to_hz=48000)))
    assert position_s(samples[4 * RATE_HZ : 5 * RATE_HZ]) == pytest.approx(4.5, abs=0.25)


@pytest.mark.parametrize(
    ("codec", "container"), [("aac", "adts"), ("libmp3lame", "mp3"), ("ac3", "ac3"), ("mp2", "mpegts")]
)
def test_a_recording_of_the_air_is_read_past_rubbish(saved, codec, container):
    data, rubbish = encode(sweep(20), codec=codec, format=container, to_hz=32000), np.random.default_rng(0).bytes(9000)
    samples = read_file(saved(data[:50000] + rubbish + data[50000:] + rubbish))
    assert max(position_s(piece) for piece in np.array_split(samples, 40) if 0.18 < piece.std() < 0.24) > 19


def test_damaged_frames_do_not_shift_what_follows(saved):
    data = bytearray(recording("m4a", 8))
    whole = read_file(saved(data))
    data[20000:30000] = np.random.default_rng(0).bytes(10000)
    samples = read_file(saved(data))
    assert len(samples) == len(whole)
    assert np.abs(samples).max() < 3
    assert samples[-RATE_HZ:] == pytest.approx(whole[-RATE_HZ:], abs=0.01)


@pytest.mark.parametrize("suffix", ["mp3", "flac", "opus", "m4a"])
def test_tags_are_read_in_any_script(saved, suffix):
    tags = read_tags(saved(recording(suffix, 1, tags={"title": "夜の歌", "ARTIST": " Zoë "}), "песня"))
    assert (tags["title"], tags["artist"]) == ("夜の歌", "Zoë")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n"),
        ("list.ffconcat", "ffconcat version 1.0\nfile other.mp3\n"),
    ],
)
def test_a_playlist_does_not_lead_to_other_files(saved, name, text):
    other = saved(recording("mp3"), "other.mp3")
    with pytest.raises(AudioError, match="not audio"):
        read_file(saved(text.format(other).encode(), name))


def test_bad_files_are_named_with_the_cause(saved, tmp_path):
    with av.open(tmp_path / "film.avi", "w") as film:
        stream = film.add_stream("mjpeg", rate=1, width=16, height=16, pix_fmt="yuvj420p")
        film.mux(stream.encode(av.VideoFrame(16, 16, "yuvj420p")))
    causes = {
        tmp_path / "film.avi": "no audio track",
        tmp_path / "absent.wav": "No such file",
        tmp_path: "directory",
        saved(b"", "empty.wav"): "empty",
        saved(b"<html>Not found</html>", "page.mp3"): "not audio",
    }
    for path, cause in causes.items():
        with pytest.raises(AudioError, match=f"{path.name}: .*{cause}"):
            read_file(path)


def test_a_limit_on_length_holds(saved):
    with pytest.raises(AudioError, match="longer than the limit of 2 s"):
        list(stream_file(saved(recording("flac")), limit_s=2))


def test_a_fault_leaves_no_decoder_behind_for_its_library_to_report_at_exit(saved):
    path = saved(recording("flac"))
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Decoder for each in gc.get_objects())
        with suppress(AudioError):
            list(stream_file(path, limit_s=1))
        assert sum(type(each) is Decoder for each in gc.get_objects()) == before
    finally:
        gc.enable()


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_length_past_the_limit_shows_without_decoding(saved, suffix):
    path = saved(recording(suffix, 10))
    check_length(path, 10)
    with pytest.raises(AudioError, match="take: it is longer than the limit of 8 s"):
        check_length(path, 8)


@pytest.mark.parametrize(
    ("codec", "format"),
    [("aac", "adts"), ("aac", "latm"), ("aac", "mpegts"), ("mp2", "mp2"), ("mp2", "mpegts"), ("ac3", "ac3")],
)
def test_a_sample_rate_that_rises_makes_no_file_too_long(saved, codec, format):
    parts = (4, 32000), (16, 48000)
    path = saved(b"".join(encode(sweep(s), codec=codec, format=format, to_hz=hz, bit_rate=96000) for s, hz in parts))
    assert len(read_file(path)) / RATE_HZ == pytest.approx(20, abs=0.5)
    check_length(path, 20.5)


def with_a_gap(data, format, gap_s):
    """The same packets in another container, with a jump in their timestamps after the first second."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", format) as target:
        track = target.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size:
                packet.pts = packet.dts = packet.pts + int(
                    (packet.pts * packet.time_base > 1) * gap_s / packet.time_base
                )
                packet.stream = track
                target.mux(packet)
    return file.getvalue()


def quiet_then_loud(codec, format, **options):
    parts = (np.zeros(7 * RATE_HZ), 8000), (np.random.default_rng(0).uniform(-0.5, 0.5, RATE_HZ), 64000)
    return b"".join(encode(audio, codec=codec, format=format, bit_rate=rate, **options) for audio, rate in parts)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: quiet_then_loud("libmp3lame", "mp3", write_xing="0", id3v2_version="0"), id="mp3"),
        pytest.param(lambda: quiet_then_loud("aac", "adts"), id="adts"),
        pytest.param(lambda: with_a_gap(recording("m4a", 8), "matroska", 100), id="gap in mka"),
        pytest.param(lambda: with_a_gap(recording("m4a", 8), "mp4", 100), id="gap in mp4"),
        pytest.param(lambda: recording("flac", 40)[:60000], id="cut flac"),
    ],
)
def test_a_stated_duration_that_is_too_long_refuses_nothing(saved, make):
    path = saved(make())
    with av.open(path) as container:
        assert container.duration / av.time_base > 11
    check_length(path, 9)


@given(st.sampled_from(list(FORMATS)), st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), max_size=20))
def test_a_damaged_header_gives_audio_or_a_message(tmp_path_factory, suffix, changes):
    data, path = bytearray(recording(suffix, 0.5)), tmp_path_factory.getbasetemp() / "damaged"
    for at, value in changes:
        data[at] = value
    path.write_bytes(data)
    try:
        check_length(path, 60)
        assert np.isfinite(read_file(path)).all()
    except AudioError as error:
        assert str(error).startswith(str(path))


def test_tracks_that_take_over_in_mid_file_are_all_heard(saved):
    def transport_stream(seconds, **options):
        return encode(sweep(seconds), codec="mp2", format="mpegts", to_hz=16000, **options)

    ours, others = transport_stream(100), [transport_stream(1, mpegts_start_pid=str(300 + n)) for n in range(9)]
    assert len(read_file(saved(b"".join([ours, *others, ours])))) / RATE_HZ == pytest.approx(209, abs=1)
