import time
from dataclasses import replace

import pytest

from monitor.ledger import CorrectionError, Corrections, UnknownPlayError
from store.journal import Journal
from tests.support.journal import OTHER_VERSION, SONG, SPOT, air, events

T = 1_780_000_000.0


@pytest.fixture
def journal():
    return Journal(None)


def test_corrections_are_journalled_announced_and_undone_in_turn(journal):
    play, corrections = air(journal, "radio", SPOT, T), Corrections(journal)
    corrections.reassign(play.id, OTHER_VERSION, "the tag was B")
    corrections.mark_false(play.id, "a test signal")
    assert corrections.undo(play.id, "it did air").reference == OTHER_VERSION
    assert corrections.undo(play.id, "it was A") == replace(play, revision=5) == journal.plays.get(play.id)
    told = [event["data"] for event in events(journal, "play.amended")]
    assert [(data["revision"], data["status"], data["reference"], data["reason"]) for data in told] == [
        (2, "final", "spot-b", "the tag was B"),
        (3, "false", "spot-b", "a test signal"),
        (4, "final", "spot-b", "it did air"),
        (5, "final", "spot-a", "it was A"),
    ]
    history = journal.plays.amendments(play.id)
    assert [(entry.action, entry.undone) for entry in history][:2] == [("reassigned", True), ("marked_false", True)]
    assert history[0].at == pytest.approx(time.time(), abs=200)
    with pytest.raises(CorrectionError, match="no correction to undo"):
        corrections.undo(play.id, "again")


def test_an_entered_play_stays_in_the_journal_when_undone(journal):
    journal.streams.declare("radio", None)
    play = Corrections(journal).enter("radio", SPOT, T, T + 20, "heard by ear")
    assert (play.manual, play.complete, play.revision, play.status) == (True, False, 1, "final")
    Corrections(journal).undo(play.id, "wrong day")
    assert journal.plays.get(play.id).status == "false"


@pytest.mark.parametrize(
    ("correct", "message"),
    [
        (lambda c, id: c.mark_false(id, "  "), "needs a reason"),
        (lambda c, id: c.reassign(id, SPOT, "why"), "already of spot-a"),
        (lambda c, id: c.enter("radio", SPOT, T + 2, T + 31, "why"), "already on record"),
        (lambda c, id: c.enter("radio", replace(SPOT, id="copy"), T, T + 30, "why"), "of its copy spot-a"),
        (lambda c, id: c.enter("radio", OTHER_VERSION, T + 2, T + 31, "why"), "that air is billed as spot-a"),
        (lambda c, id: c.enter("radio", SPOT, T + 40, T + 5 * 3600, "why"), "lasts 30 s, so one airing"),
        (lambda c, id: c.enter("radio", SONG, T, T, "why"), "end after it starts"),
        (lambda c, id: c.enter("radio", SONG, T, float("nan"), "why"), "end after it starts"),
        (lambda c, id: c.enter("radio", SONG, time.time() + 900, time.time() + 990, "why"), "in the past"),
        (lambda c, id: c.enter("nowhere", SONG, T, T + 9, "why"), "no stream is named 'nowhere'"),
    ],
)
def test_a_senseless_correction_changes_nothing(journal, correct, message):
    play = air(journal, "radio", SPOT, T, copies=("copy",))
    with pytest.raises(CorrectionError, match=message):
        correct(Corrections(journal), play.id)
    assert journal.plays.overlapping("radio", T, T + 99) == [play]
    assert not events(journal, "play.amended")


def test_an_undo_cannot_bill_an_airing_twice(journal):
    play, corrections = air(journal, "radio", SPOT, T), Corrections(journal)
    corrections.mark_false(play.id, "wrong times")
    corrections.enter("radio", SPOT, T + 1, T + 31, "right times")
    with pytest.raises(CorrectionError, match="already on record"):
        corrections.undo(play.id, "oops")


@pytest.mark.parametrize("id", ["", "nonsense", "pl_0000000000000001", "pl_ffffffffffffffff"])
def test_an_unknown_play_is_named(journal, id):
    with pytest.raises(UnknownPlayError, match="no play has the id"):
        Corrections(journal).mark_false(id, "why")
