import csv
from datetime import datetime

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.cli import scan
from monitor.demo import synth
from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.cli import airtally, airtally_process
from tests.support.journal import monitor

AIRED = [("song-1", 5, 35), ("spot-1", 40, 50), ("spot-1", 50, 60)]


@pytest.fixture(scope="module")
def recording(catalogue, tmp_path_factory):
    talk, audio = synth.voice(100, 5), catalogue.audio
    samples = np.concatenate([talk, audio["song-1"], talk, audio["spot-1"], audio["spot-1"], talk])
    return write_wav(tmp_path_factory.mktemp("air") / "émission.wav", samples)


@pytest.fixture
def run(catalogue):
    return lambda *arguments: airtally("scan", "--data", catalogue.data, *arguments)


def aired(rows):
    return [(row["reference"], round(float(row["start"])), round(float(row["end"]))) for row in rows]


def test_it_prints_the_finished_plays_and_stores_nothing(run, recording, catalogue):
    rows = run(recording, "--format", "jsonl").rows
    assert aired(rows) == AIRED
    assert all(row["start"] < row["alerted_at"] < row["end"] + 3 and not row["interrupted"] for row in rows)
    assert (rows[0]["title"], rows[0]["stream"]) == ("Song 1", str(recording))
    assert Journal(catalogue.data, create=False).streams.zones() == {}
    assert aired(csv.DictReader(run(recording, "--format", "csv").stdout.splitlines())) == AIRED
    assert "Song 1" in run(recording).stdout


def test_a_song_with_a_cut_in_is_one_row(catalogue, tmp_path):
    data, song = catalogue.copy(tmp_path / "data"), synth.song(9, 55)
    Catalogue(data).add_samples(song, "long")
    song[20 * RATE_HZ : 35 * RATE_HZ] = synth.voice(100, 15)[: 15 * RATE_HZ]
    command = ("scan", write_wav(tmp_path / "air.wav", song), "--data", data, "--format", "jsonl")
    recording = (*command, "--record", "--stream", "radio", "--start", "2026-03-02T12:00Z")
    assert [aired(airtally(*each).rows) for each in (command, recording, recording)] == [[("long", 0, 55)]] * 3


def test_events_are_those_of_a_webhook(run, recording):
    events = run(recording, "--events").rows
    assert all(list(event) == ["type", "timestamp", "data"] for event in events)
    ended = [event["data"] for event in events if event["type"] == "play.ended"]
    assert sorted(ended, key=lambda play: play["start"]) == run(recording, "--format", "jsonl").rows
    for play in ended:
        assert [event["type"] for event in events if event["data"]["id"] == play["id"]] == [
            "play.started",
            "play.ended",
        ]


def test_standard_input(catalogue, recording):
    options = ("--data", catalogue.data, "--format", "jsonl")
    assert aired(airtally_process("scan", "-", *options, stdin=recording.read_bytes()).rows) == AIRED


@pytest.mark.parametrize("workers", [1, 2])
def test_bad_files_do_not_stop_the_rest_and_the_order_holds(run, recording, catalogue, tmp_path, monkeypatch, workers):
    monkeypatch.setattr(scan, "_workers", lambda files: workers)
    write_wav(tmp_path / "folder" / "short.wav", catalogue.audio["song-2"][: 8 * RATE_HZ])
    (tmp_path / "notes.mp3").write_text("not audio")
    files = recording, tmp_path / "notes.mp3", tmp_path / "gone.wav", tmp_path / "folder"
    outcome = run(*files, "--format", "csv")
    assert aired(csv.DictReader(outcome.stdout.splitlines())) == [*AIRED, ("song-2", 0, 8)]
    assert outcome.status == 1
    first, second = outcome.stderr.splitlines()
    assert ("notes.mp3" in first, "gone.wav: No such file" in second) == (True, True)


def test_a_cut_off_file_gives_its_plays_and_then_fails(run, recording, tmp_path):
    (tmp_path / "cut.wav").write_bytes(recording.read_bytes()[: 2 * 20 * RATE_HZ])
    outcome = run(tmp_path / "cut.wav", "--format", "csv")
    assert (outcome.status, aired(csv.DictReader(outcome.stdout.splitlines()))) == (1, [("song-1", 5, 20)])


def test_a_folder_with_no_catalogue_is_not_taken_for_an_empty_result(recording, tmp_path):
    outcome = airtally("scan", recording, "--data", tmp_path / "typo")
    assert (outcome.status, "no catalogue" in outcome.stderr) == (1, True)


def test_another_recorders_file_fills_an_outage_once(catalogue, recording, tmp_path):
    data, start = catalogue.copy(tmp_path), datetime.fromisoformat("2026-03-02T12:00+01:00").timestamp()
    with Journal(data) as journal:
        journal.streams.declare("radio", "Europe/Paris")
        monitor(journal, "radio", start - 100, start + 200, [(start, start + 100, "reset")])
    command = ("scan", recording, "--data", data, "--record", "--stream", "radio", "--start", "2026-03-02T12:00")
    assert [event["type"] for event in airtally(*command, "--events").rows] == ["play.started", "play.ended"] * 3
    assert airtally(*command, "--events").rows == []
    assert aired(airtally(*command, "--format", "jsonl").rows) == AIRED
    plays = airtally("plays", "--data", data, "--format", "jsonl").rows
    assert [round(datetime.fromisoformat(play["start"]).timestamp() - start) for play in plays] == [5, 40, 50]
    assert all(play["found_later"] and not play["interrupted"] for play in plays)
    (outage,) = Journal(data).air.outages("radio", start - 100, start + 200)
    assert (outage.start - start, outage.cause) == (pytest.approx(65, abs=0.01), "reset")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", "1.5"], "--threshold must be"),
        (["--record", "--stream", "radio"], "go together"),
        (["--record", "--stream", "radio", "--start", "2026-03-02"], "needs a time of day"),
        (["--record", "--stream", "radio", "--start", "2199-03-02T12:00"], "in the future"),
        (["--record", "--stream", "radio", "--start", "2026-10-25T02:30"], "the clocks change"),
    ],
)
def test_wrong_usage_enters_nothing(catalogue, recording, tmp_path, options, message):
    with Journal(catalogue.copy(tmp_path)) as journal:
        journal.streams.declare("radio", "Europe/Paris")
        outcome = airtally("scan", recording, "--data", tmp_path, *options)
        assert (outcome.status, message in outcome.stderr, journal.air.monitored("radio")) == (2, True, [])


def test_another_spelling_of_a_stream_is_refused(catalogue, recording, tmp_path):
    with Journal(catalogue.copy(tmp_path)) as journal:
        journal.streams.declare("WXYZ-FM", "America/New_York")
        options = "--record", "--stream", "wxyz-fm", "--start", "2026-03-02T12:00"
        assert "from the stream 'WXYZ-FM'" in airtally("scan", recording, "--data", tmp_path, *options).stderr
        assert list(journal.streams.zones()) == ["WXYZ-FM"]


def test_a_spot_that_is_added_again_under_another_id_finds_its_plays(catalogue, recording, tmp_path):
    data = catalogue.copy(tmp_path)
    airtally("scan", recording, "--data", data, "--record", "--stream", "radio", "--start", "2026-03-02T12:00Z")
    Catalogue(data).remove("spot-1")
    Catalogue(data).add_samples(catalogue.audio["spot-1"], "renamed", kind="spot")
    for _ in range(2):
        airtally("rescan", "--again", "--data", data)
        plays = airtally("plays", "--reference", "renamed", "--data", data, "--format", "jsonl").rows
        assert [(play["reference"], play["copies"], play["revision"]) for play in plays] == [
            ("spot-1", ["renamed"], 2)
        ] * 2
