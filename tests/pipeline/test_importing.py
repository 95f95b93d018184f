"""`scan --record`, through the command line."""

import shutil
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.signal import butter, resample_poly, sosfilt

from monitor.archive import Archive
from monitor.archive.folders import DAY_S
from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.ledger import Corrections
from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.cli import airtally
from tests.support.encoding import encode, live_mp3
from tests.support.recorded import NOON, Live, edges_s, received, record, tidy

NEW = synth.spot(7, 8)
AIRED = [("spot-1", 30), ("spot-2", 55), ("spot-1", 80)]


@pytest.fixture(scope="module")
def air(catalogue):
    """100 s, with an unknown spot from 66 s to 74 s."""
    talk, one, two = synth.voice(100, 66), catalogue.audio["spot-1"], catalogue.audio["spot-2"]
    a, b, c, d, e = np.split(talk[: 66 * RATE_HZ], np.array([30, 45, 50, 56]) * RATE_HZ)
    return np.concatenate([a, one, b, two, c, NEW, d, one, e])


@pytest.fixture(scope="module")
def heard_live(air):
    return received(live_mp3(air, to_hz=22050, bit_rate=64000))


@pytest.fixture
def data(catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    return catalogue.copy(tmp_path / "data")


def monitor(data, events, *, recorded=True):
    if recorded:
        record(data, events)
    Live(data).hear(events).stop()


def enter(data, file, start=NOON, *options):
    moment = datetime.fromtimestamp(start, UTC).isoformat()
    return airtally("scan", file, "--data", data, "--record", "--stream", "radio", "--start", moment, *options)


def plays(data):
    with Journal(data) as journal:
        return [play for play in journal.plays.overlapping("radio", 0, time.time()) if play.status == "final"]


def story(data):
    return [(play.reference.id, round(play.start - NOON)) for play in plays(data)]


@pytest.mark.parametrize(
    ("name", "codec", "format"),
    [("a.mp3", "libmp3lame", "mp3"), ("a.wav", "pcm_s16le", "wav"), ("a.wma", "wmav2", "asf")],
)
def test_the_file_becomes_air_for_clips_and_look_backs(data, air, catalogue, tmp_path, name, codec, format):
    (file := tmp_path / name).write_bytes(encode(air, codec=codec, format=format, to_hz=22050, bit_rate=64000))
    assert enter(data, file).status == 0
    files = sorted(data.glob("air/**/*.air"))
    assert enter(data, file, NOON, "--events").rows == [] and sorted(data.glob("air/**/*.air")) == files
    clip = airtally("clip", plays(data)[0].id, "--data", data, "-o", tmp_path / "clip.wav")
    assert (clip.status, clip.stderr) == (0, "")
    assert edges_s(tmp_path / "clip.wav", catalogue.audio["spot-1"]) == pytest.approx((0, 0), abs=0.3)
    Catalogue(data).add_samples(NEW, "new", kind="spot")
    assert airtally("rescan", "--data", data).status == 0
    assert story(data) == [*AIRED[:2], ("new", 66), AIRED[2]]


def test_old_air_is_kept_as_long_as_if_it_had_aired_today(data, air, heard_live, tmp_path):
    enter(data, write_wav(tmp_path / "a.wav", air[: 10 * RATE_HZ]), NOON - 30 * DAY_S)
    (imported,) = data.glob("air/**/*.air")
    record(data, heard_live)
    words_size = sum(path.stat().st_blocks * 512 for path in data.glob("air/**/*.words"))
    tidy(data, time.time(), days=30_000, max_gb=(imported.stat().st_size + words_size + 1) / 1e9)
    tidy(data, time.time() + 6 * DAY_S)
    assert list(data.glob("air/**/*.air")) == [imported]
    tidy(data, time.time() + 8 * DAY_S)
    assert Archive(data).spans("radio") == []


@pytest.mark.parametrize("recorded", [True, False], ids=["by its audio", "by its plays"])
@pytest.mark.parametrize("off_s", [5, -25, 85])
def test_a_file_with_a_wrong_clock_is_aligned(data, air, heard_live, tmp_path, off_s, recorded):
    monitor(data, heard_live, recorded=recorded)
    before = plays(data)
    off_air = np.tanh(4 * sosfilt(butter(2, [200, 3000], "bandpass", fs=RATE_HZ, output="sos"), air)) / 2
    outcome = enter(data, write_wav(tmp_path / "a.wav", off_air), NOON + off_s)
    assert outcome.status == 0 and "was entered so" in outcome.stderr
    assert plays(data) == before


def test_an_outage_is_filled_at_the_times_that_the_shared_air_gives(data, air, heard_live, tmp_path):
    monitor(data, [audio for audio in heard_live if audio.end < NOON + 28])
    assert enter(data, write_wav(tmp_path / "a.wav", air), NOON + 9).status == 0
    assert story(data) == AIRED
    assert Archive(data).spans("radio") == [pytest.approx((NOON, NOON + 100), abs=0.3, rel=0)]


def test_a_clock_that_drifts_is_followed(data, air, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.pipeline.alignment._STEP_S", 20)
    monitor(data, received(live_mp3(resample_poly(air, 1002, 1000), to_hz=22050, bit_rate=64000), NOON + 1))
    before = plays(data)
    assert enter(data, write_wav(tmp_path / "a.wav", air)).status == 0
    assert plays(data) == before


def test_a_file_that_contradicts_the_monitored_air_enters_nothing(data, air, heard_live, catalogue, tmp_path):
    monitor(data, heard_live)
    before, held = plays(data), sorted(data.glob("air/**/*.air"))
    other = write_wav(tmp_path / "other.wav", np.concatenate([synth.voice(101, 70), catalogue.audio["song-1"]]))
    spliced = write_wav(tmp_path / "spliced.wav", np.concatenate([air[: 66 * RATE_HZ], air[74 * RATE_HZ :]]))
    for file, cause in (other, "differs from what was monitored"), (spliced, "as if it lacked some audio"):
        outcome = enter(data, file)
        assert (outcome.status, cause in outcome.stderr) == (1, True), outcome.stderr
    assert (plays(data), sorted(data.glob("air/**/*.air"))) == (before, held)
    assert enter(data, other, NOON, "--trust-start").status == 0 and ("song-1", 70) in story(data)


def test_a_start_that_is_an_hour_off_is_refused_with_the_right_one(data, air, heard_live, tmp_path):
    monitor(data, heard_live, recorded=False)
    with Journal(data) as journal:
        (span,) = journal.air.monitored("radio")
        journal.air.add_monitored("radio", type(span)(NOON, NOON + 7200, span.searched_below))
    outcome = enter(data, write_wav(tmp_path / "a.wav", air), NOON + 3600)
    assert (outcome.status, "begins at 2026-06-01T12:00:00" in outcome.stderr, story(data)) == (1, True, AIRED)


def test_after_a_restore_each_airing_keeps_its_id_and_its_corrections(data, air, tmp_path):
    Journal(data).close()
    assert airtally("backup", tmp_path / "backup", "--data", data).status == 0
    enter(data, write_wav(tmp_path / "a.wav", air))
    with Journal(data) as journal:
        Corrections(journal).mark_false(plays(data)[0].id, "a rehearsal")
        sent = {event.id for event in journal.events.after(0)}
    airtally("rescan", "--data", data)
    billed, restored = plays(data), tmp_path / "backup"
    (data / "air").rename(restored / "air")
    assert "plays restored: 3" in airtally("rescan", "--data", restored).stderr
    with Journal(restored) as journal:
        assert plays(restored) == billed and {event.id for event in journal.events.after(0)} <= sent
        assert journal.air.outages("radio", NOON, NOON + 99) == []


def test_a_file_that_would_end_in_the_future_is_refused(data, air, tmp_path):
    outcome = enter(data, write_wav(tmp_path / "a.wav", air), round(time.time()) - 10)
    assert (outcome.status, "in the future" in outcome.stderr) == (2, True)
    assert plays(data) == [] and not list(data.glob("air/**/*.air"))


def test_a_file_that_spans_too_many_days_is_refused(data, air, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.pipeline.importing._MOST_DAYS", 50 / DAY_S)
    outcome = enter(data, write_wav(tmp_path / "a.wav", air))
    assert (outcome.status, "enter it in parts" in outcome.stderr, plays(data)) == (2, True, [])


def test_a_file_for_which_there_is_no_room_enters_nothing(data, air, tmp_path):
    (config := tmp_path / "config.toml").write_text("[archive]\nmax_gb = 0.001")
    outcome = enter(data, write_wav(tmp_path / "a.wav", air), NOON, "--config", config)
    assert (outcome.status, "no room" in outcome.stderr, plays(data)) == (1, True, [])


def test_plays_after_a_hole_in_a_transport_stream_keep_their_times(data, air, tmp_path):
    whole = encode(air, codec="mp2", format="mpegts", to_hz=24000, bit_rate=64000)
    tenth = len(whole) // 188 // 10 * 188
    (file := tmp_path / "hole.ts").write_bytes(whole[:tenth] + whole[2 * tenth :])
    scanned = airtally("scan", file, "--data", data, "--format", "jsonl").rows
    assert [(row["reference"], round(row["start"])) for row in scanned] == AIRED
    assert enter(data, file).status == 0 and story(data) == AIRED
    with Journal(data) as journal:
        (outage,) = journal.air.outages("radio", NOON, NOON + 99)
    assert (outage.start - NOON, outage.end - NOON) == pytest.approx((10, 20), abs=0.6)
    assert len(Archive(data).spans("radio")) == 2
    shutil.rmtree(data / "air")
    assert enter(data, file, NOON, "--events").rows == []


def test_a_file_and_live_air_are_labelled_alike(data, air, heard_live, tmp_path):
    monitor(data, heard_live)
    file, start = write_wav(tmp_path / "air.wav", air), datetime.fromtimestamp(NOON, UTC).isoformat()
    assert airtally("scan", file, "--record", "--stream", "logger", "--start", start, "--data", data).status == 0
    rows = airtally("report", "content", "--data", data, "--format", "jsonl").rows
    for stream in "radio", "logger":
        found = {row["content"]: row for row in rows if row["stream"] == stream}
        assert sum(row["seconds"] for row in found.values()) == pytest.approx(len(air) / RATE_HZ, abs=0.5)
        assert found["speech"]["unidentified_seconds"] == pytest.approx(66, abs=8)
        assert found["both"]["identified_seconds"] > 15
