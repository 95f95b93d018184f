import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from monitor.catalogue import Catalogue
from tests.catalogue import faults
from tests.support.catalogue import write_wav
from tests.support.cli import airtally_process
from tests.support.index import contents


def state(data):
    catalogue = Catalogue(data)
    snapshot = catalogue.index.snapshot()
    audio = {entry.reference.id: catalogue.copy_path(entry.reference.id).read_bytes() for entry in snapshot.entries()}
    return snapshot.models, contents(snapshot), audio


def test_a_kill_or_a_full_disk_at_any_step_leaves_the_catalogue_as_before_or_as_after(tmp_path, song):
    for seed, name in enumerate("abc"):
        Catalogue(tmp_path / "before", ["edf"]).add_samples(song(seed, 1), name)
    for seed, name in enumerate("cd", 5):
        write_wav(tmp_path / "new" / f"{name}.wav", song(seed, 1))
    subprocess.run([sys.executable, faults.__file__, tmp_path], check=True)
    before = state(tmp_path / "before")
    for operation in faults.OPERATIONS:
        after = state(tmp_path / operation / "after")
        for fault in faults.FAULTS:
            trials = list((tmp_path / operation / fault).iterdir())
            states = [state(data) for data in trials]
            assert states.count(before) + states.count(after) == len(trials)
            assert before in states
            assert after in states
            for data in [data for data, left in zip(trials, states, strict=True) if left == before][::4]:
                faults.operate(operation, data, tmp_path)
                assert state(data) == after
                assert len(list(data.glob("index/*/*.mdb"))) == len(Catalogue(data).index.snapshot().segments)
                assert not list(data.glob("audio/incoming/*"))
                if fault == "fill":
                    assert len(list(data.rglob("*.flac"))) == len(after[2])


def test_writers_in_several_processes_lose_nothing(tmp_path, song):
    for seed, name in enumerate(["one/a", "one/both", "two/b", "two/both"]):
        write_wav(tmp_path / f"{name}.wav", song(seed))
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda folder: airtally_process("add", folder, cwd=tmp_path), ["one", "two"]))
    assert sorted(outcome.status for outcome in outcomes) == [0, 1]
    assert set(state(tmp_path / "data")[1]) == {"a", "b", "both"}
    assert len(list(tmp_path.rglob("*.flac"))) == 3
