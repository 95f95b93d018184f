import shutil
import threading

from monitor.catalogue import Catalogue
from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.cli import airtally
from tests.support.index import contents


def test_a_backup_restores_the_catalogue_its_copies_and_the_plays(catalogue, tmp_path):
    data, backup = catalogue.copy(tmp_path / "data"), tmp_path / "backup"
    air = write_wav(tmp_path / "air.wav", catalogue.audio["spot-1"])
    with Journal(data):  # Held open, as by the daemon: the plays are still in its write-ahead log.
        assert (
            airtally(
                "scan", air, "--record", "--stream", "radio", "--start", "2026-03-01T12:00:00Z", "--data", data
            ).status
            == 0
        )
        assert airtally("backup", backup, "--data", data).status == 0
    commands = [("list",), ("plays",), ("scan", air)]
    before = [airtally(*command, "--format", "jsonl", "--data", data).rows for command in commands]
    assert all(before)
    shutil.rmtree(data)
    restored = shutil.copytree(backup, tmp_path / "restored")
    assert [airtally(*command, "--format", "jsonl", "--data", restored).rows for command in commands] == before
    assert airtally("reindex", "--data", restored).status == 0


def test_a_backup_is_whole_while_references_come_and_go(tmp_path, song):
    catalogue, stop = Catalogue(tmp_path / "data", ["edf"]), threading.Event()
    catalogue.add_samples(song(0, 1), "a")

    def churn():
        while not stop.is_set():
            for seed in (1, 2):
                catalogue.add_samples(song(seed, 1), "b", replace=True)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        statuses = [airtally("backup", tmp_path / str(n), "--data", catalogue.data_dir).status for n in range(4)]
    finally:
        stop.set()
        thread.join()
    assert statuses == [0] * 4
    for backup in (Catalogue(tmp_path / str(n)) for n in range(4)):
        copies = {backup.copy_path(name) for name in contents(backup.index.snapshot())}
        assert copies == set(backup.data_dir.rglob("*.flac"))


def test_a_backup_overwrites_nothing_and_needs_something_to_copy(catalogue, tmp_path):
    (tmp_path / "precious").touch()
    assert airtally("backup", tmp_path, "--data", catalogue.data).status == 2
    assert airtally("backup", tmp_path / "backup", "--data", tmp_path / "typo").status == 1
    assert [path.name for path in tmp_path.iterdir()] == ["precious"]


def test_a_backup_is_refused_among_the_data_that_it_copies(catalogue, tmp_path):
    data = catalogue.copy(tmp_path / "data")
    (tmp_path / "disk").mkdir()
    (data / "air").symlink_to(tmp_path / "disk")
    for target in data / "air/monday", tmp_path / "disk/monday", data / "audio/monday", data / "index/a/b":
        outcome = airtally("backup", target, "--data", data)
        assert (outcome.status, "choose a folder outside it" in outcome.stderr, target.exists()) == (2, True, False)
