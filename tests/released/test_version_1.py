"""Every version must open the data folder in `version-1/` whole, and read from it what its writer read.

A later version may add fields. Never write the folder or `expected.json` anew to make a test pass.
"""

import json
import tarfile
import wave
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from monitor import Catalogue, Fingerprinter
from monitor.cluster import protocol
from monitor.cluster.spool import Spool
from tests.support.catalogue import make_music_sparse, sparse_ids
from tests.support.cli import airtally, airtally_process
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.receiver import Receiver

FIXTURE = Path(__file__).with_name("version-1")
EXPECTED = json.loads((FIXTURE / "expected.json").read_text("utf-8"))
KEEP_ALL_AIR = {"days": 36_500, "clip_days": 36_500, "look_back": False}


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(FIXTURE / "folder.tar.xz") as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4 on.
        tar.extractall(tmp_path)
    return tmp_path


def command(folder, *arguments):
    return airtally(*arguments, "--config", folder / "config.toml")


def rows(folder, *arguments):
    return command(folder, *arguments, "--format", "jsonl").rows


def known_part(found, expected):
    """`found` without the fields that version 1 did not have. Lists keep their length."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: known_part(value, expected[name]) for name, value in found.items() if name in expected}
    if isinstance(found, list) and isinstance(expected, list):
        return [*map(known_part, found, expected), *found[len(expected) :]]
    return found


def assert_kept(found, expected):
    assert known_part(found, expected) == expected


def assert_same_airings(found, expected, seconds=float):
    """These plays are recognised anew, so a better recogniser may move their edges a little."""
    assert [(play["reference"], play["complete"], play["copies"]) for play in found] == [
        (play["reference"], play["complete"], play["copies"]) for play in expected
    ]
    for edge in ("start", "end"):
        edges = [seconds(play[edge]) for play in expected]
        assert [seconds(play[edge]) for play in found] == pytest.approx(edges, abs=0.5, rel=0)


def in_utc(delivery):
    """`deliveries` gives its times in the machine's zone."""
    return delivery | {name: delivery[name] and instant(delivery[name]) for name in ("raised_at", "next_attempt")}


def without_the_time_before_monitoring(commands):
    """Version 1 reported the time before a stream's first record as an outage. All else in `uptime` must stay."""
    days = "--from 2025-03-03 --to 2025-03-11"
    (summary,), (before, *details) = commands[f"report uptime {days}"], commands[f"report uptime --detail {days}"]
    assert before["cause"] == summary["causes"][0] == "monitoring had not begun"
    seconds = round(summary["seconds"] - before["seconds"], 3)
    summary = (
        summary
        | {
            "start": before["end"],
            "monitored_seconds": pytest.approx(summary["monitored_seconds"], abs=0.0015),  # Each edge is rounded.
            "seconds": seconds,
            "monitored_percent": int(summary["monitored_seconds"] / seconds * 100_000) / 1000,
            "outages": summary["outages"] - 1,
            "outage_seconds": pytest.approx(summary["outage_seconds"] - before["seconds"], abs=0.0015),
            "causes": summary["causes"][1:],
        }
    )
    return commands | {f"report uptime {days}": [summary], f"report uptime --detail {days}": details}


@pytest.mark.parametrize("line", EXPECTED["commands"])
def test_a_command_gives_what_it_gave(folder, line):
    assert_kept(rows(folder, *line.split()), without_the_time_before_monitoring(EXPECTED["commands"])[line])


def test_the_undelivered_events_still_wait(folder):
    assert_kept([*map(in_utc, rows(folder, "deliveries"))], [*map(in_utc, EXPECTED["deliveries"])])


def test_the_daemon_serves_the_old_journal_and_delivers_its_events(folder):
    waiting = {row["id"] for row in EXPECTED["deliveries"] if row["webhook"] == "billing"}
    assert command(folder, "deliveries", "--resend", "--webhook", "billing").status == 0
    with Receiver() as receiver:
        settings = {"data": "data", "archive": KEEP_ALL_AIR, "webhook": [receiver.section(name="billing")]}
        with Daemon(folder, **settings) as daemon:
            for path, expected in EXPECTED["api"].items():
                assert_kept(daemon.api(path), expected)
            song = next(play for play in EXPECTED["commands"]["plays --status all"] if play["reference"] == "two")
            assert "Band Two - Second Song" in daemon.get(f"/plays/{song['id']}")[1]  # The station sent this title.
            wait_for(lambda: waiting <= {attempt.id for attempt in list(receiver.attempts)})
    assert_kept({attempt.id: attempt.event for attempt in receiver.attempts}, EXPECTED["events"])


@pytest.mark.parametrize("source", EXPECTED["clips"])
def test_a_clip_holds_the_spot_that_was_billed(folder, source):
    play, clip = EXPECTED["clips"][source], folder / "clip.wav"
    outcome = command(folder, "clip", play["id"], "--margin", 1, "-o", clip)
    assert (outcome.status, outcome.stderr) == (0, "")
    with wave.open(str(clip)) as file:
        assert file.getnframes() / file.getframerate() == pytest.approx(play["seconds"] + 2, abs=0.1)
    whole = {"reference": play["reference"], "complete": True, "copies": [], "start": 1, "end": 1 + play["seconds"]}
    assert_same_airings(rows(folder, "scan", clip), [whole])


@pytest.mark.parametrize("options", [[], ["--again"]], ids=["for new references", "for all"])
def test_a_rescan_finds_the_song_that_came_late_and_doubles_nothing(folder, options):
    before = rows(folder, "plays", "--status", "all")
    # A rescan lowers its priority for good, so it gets a process of its own.
    found = airtally_process("rescan", *options, "--format", "jsonl", "--config", folder / "config.toml").rows
    assert_same_airings([play for play in found if play["revision"] == 1], EXPECTED["rescan"], instant)
    assert len(rows(folder, "plays", "--status", "all")) == len(before) + len(EXPECTED["rescan"])


def test_the_old_index_finds_its_plays(folder):
    assert_same_airings(rows(folder, "scan", folder / "air.mp3"), EXPECTED["scan"])


def test_the_audio_copies_are_enough_for_a_new_index(folder):
    assert command(folder, "reindex").status == 0
    assert_kept(rows(folder, "list"), EXPECTED["commands"]["list"])
    assert_same_airings(rows(folder, "scan", folder / "air.mp3"), EXPECTED["scan"])


def test_the_catalogue_can_be_changed(folder):
    catalogue = Catalogue(folder / "data")
    catalogue.add_file(catalogue.copy_path("sale"), id="sale-again", kind="spot")
    catalogue.remove(["sale", "bread"])
    found = [play["reference"] for play in rows(folder, "scan", folder / "air.mp3") if play["kind"] == "spot"]
    assert found == ["sale-again"]


def test_the_index_keeps_its_format_until_it_holds_what_version_1_cannot_read(folder):
    catalogue = Catalogue(folder / "data")
    catalogue.update("sale", metadata={"title": "Sale"})
    catalogue.remove("bread")
    assert catalogue.index.snapshot().manifest.version == 1
    catalogue.add_file(catalogue.copy_path("sale"), id="sale-again")
    assert catalogue.index.snapshot().manifest.version == 2


def test_the_music_of_a_large_old_index_moves_to_the_sparse_one_and_is_still_found(folder):
    make_music_sparse(folder / "data")
    assert "two" in sparse_ids(folder / "data")
    assert_kept(rows(folder, "list"), EXPECTED["commands"]["list"])
    assert_same_airings(rows(folder, "scan", folder / "air.mp3"), EXPECTED["scan"])


def test_a_backup_holds_the_catalogue_and_the_plays(folder):
    assert command(folder, "backup", folder / "backup").status == 0
    for line in ("list", "plays --status all"):
        found = airtally(*line.split(), "--format", "jsonl", "--data", folder / "backup").rows
        assert_kept(found, EXPECTED["commands"][line])


def test_the_model_file_gives_the_words_that_it_gave(folder):
    noise = np.random.RandomState(0).uniform(-0.5, 0.5, 3 * 11025)  # NumPy never changes this generator's numbers.
    fingerprinter = Fingerprinter(rate_hz=11025, method="ce-edf", model=(folder / "ce-edf.npz").read_bytes())
    words = [frame["words"] for frame in fingerprinter.feed(noise) + fingerprinter.finish()]
    same = [ours == theirs for ours, theirs in zip(words, EXPECTED["words"], strict=True)]
    assert np.mean(same) > 0.9  # Another processor may round a close comparison the other way.


def test_the_model_file_can_index_a_catalogue(folder):
    assert command(folder, "reindex", "--methods", "ce-edf", "--model", folder / "ce-edf.npz").status == 0
    found = [play["reference"] for play in rows(folder, "scan", folder / "air.mp3")]
    assert found == [play["reference"] for play in EXPECTED["scan"]]


async def test_a_node_sends_its_old_spool_and_a_hub_reads_it(folder):
    sent = []

    async def publish(subject, batch, **_):
        sent.append(batch)

    spool = Spool(folder / "data/node", "0123456789abcdef", "studio")
    try:
        await spool.send(SimpleNamespace(jetstream=lambda: SimpleNamespace(publish=publish)))
        assert len(spool) == 0
    finally:
        spool.close()
    batches = json.loads(msgspec.json.encode([protocol.decode(batch, protocol.MessageBatch) for batch in sent]))
    for batch, expected in zip(batches, EXPECTED["spool"], strict=True):
        # A message is an array, so a later version adds its fields at the end.
        pairs = zip(batch["messages"], expected["messages"], strict=True)
        assert_kept(batch | {"messages": [ours[: len(theirs)] for ours, theirs in pairs]}, expected)
    tags = {message[0] for batch in batches for message in batch["messages"]}
    assert tags == {"Heard", "Sighted", "Connected", "Down", "Silence", "Titled"}
