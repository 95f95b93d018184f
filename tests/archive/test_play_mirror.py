"""A backup that is restored beside the recorded air gets back what was billed and held since."""

import shutil
from datetime import datetime

import pytest

from monitor.archive.play_mirror import mirror_plays
from monitor.cli.entering import journal_for_entering
from monitor.config import load_config
from monitor.config.archive import ArchiveConfig
from monitor.ledger import Corrections
from store.journal import JOURNAL_FILE, Journal
from tests.support.cli import airtally
from tests.support.journal import OTHER_VERSION, SPOT, air

VIEWS = [
    ("close",),
    ("hold",),
    ("plays",),
    ("plays", "--include-changes"),
    ("report", "changes"),
    ("report", "airplay", "--by", "month", "--to", "2026-03-31"),
]


def at(day):
    return datetime.fromisoformat(f"2026-03-{day:02}T12:00Z").timestamp()


@pytest.mark.parametrize("backup_after", range(7))
def test_closings_holds_and_changes_outlast_a_restore(tmp_path, backup_after):
    data, backup = tmp_path / "data", tmp_path / "backup"

    def run(*words):
        return airtally(*words, "--data", data, "--format", "jsonl").rows

    def history(journal):
        journal.streams.declare("radio", "UTC")
        mirror_plays(journal, data, ArchiveConfig())
        yield
        wrong, other, early = (air(journal, "radio", SPOT, at(day)) for day in (10, 11, 12))
        yield
        run("close", "2026-03")
        Corrections(journal).reassign(early.id, OTHER_VERSION, "it was the later version")
        yield
        run("close", "2026-03", "--reopen", "--reason", "billed anew")
        run("close", "2026-03", "--stream", "radio")
        yield
        Corrections(journal).mark_false(wrong.id, "a trailer")
        Corrections(journal).reassign(other.id, OTHER_VERSION, "it was the later version")
        late = air(journal, "radio", SPOT, at(20))
        yield
        Corrections(journal).reassign(late.id, OTHER_VERSION, "it was the later version")
        yield
        run("hold", "--stream", "radio", "--from", "2026-03-10", "--to", "2026-03-10")
        yield

    with Journal(data) as journal:
        for step, _ in enumerate(history(journal)):
            if step == backup_after:
                journal.back_up(backup)
    before = [run(*view) for view in VIEWS]
    assert [row["change"] for row in run("report", "changes")] == ["withdrawn", "amended", "found"]

    shutil.copy(backup / JOURNAL_FILE, data)
    with Journal(data) as journal:
        mirror_plays(journal, data, ArchiveConfig())
    assert [run(*view) for view in VIEWS] == before
    run("hold", "--release")
    assert run("hold") == []


def test_a_webhook_that_the_daemon_has_not_read_yet_gets_the_plays_that_are_entered(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('[[webhook]]\nname = "new"\nurl = "http://127.0.0.1/"\nsecret = "whsec_' + "A" * 32 + '"')
    with Journal(tmp_path / "data") as journal:
        journal.outbox.set_webhooks(["other"])
    with journal_for_entering(load_config(config, None)) as journal:
        air(journal, "radio", SPOT, at(10))
        assert [journal.outbox.collect(name, lambda event: True) for name in ("new", "other")] == [2, 2]
