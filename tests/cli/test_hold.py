import pytest

from store.journal import Journal
from tests.support.cli import airtally

MORNING = ("--from", "2026-03-01T06:00", "--to", "2026-03-01T10:00")


@pytest.fixture
def hold(tmp_path):
    with Journal(tmp_path) as journal:
        journal.streams.declare("tokyo", "Asia/Tokyo")
        journal.streams.declare("lima", "America/Lima")
    return lambda *words: airtally("hold", "--data", tmp_path, "--format", "jsonl", *words)


def test_holds_are_placed_listed_and_released(hold):
    placed = hold("--stream", "tokyo", "--stream", "lima", *MORNING, "--reason", "order 7", "--author", "ann")
    assert "the recorded air of tokyo has only 0 s of 4 h" in placed.stderr
    assert hold("--stream", "tokyo", *MORNING).rows == placed.rows[:1]
    assert [(row["start"], row["reason"], row["author"]) for row in hold().rows] == [
        ("2026-03-01T06:00:00.000-05:00", "order 7", "ann"),
        ("2026-03-01T06:00:00.000+09:00", "order 7", "ann"),
    ]
    (day,) = hold("--stream", "lima", "--from", "2026-03-02", "--to", "2026-03-02").rows
    assert day["seconds"] == 86400
    assert "there are 3 holds" in hold("--release").stderr
    assert hold("--release", day["id"]).rows == [day]
    assert len(hold("--release", "--stream", "lima", *MORNING).rows) == 1
    assert [row["stream"] for row in hold("--release").rows] == ["tokyo"]
    assert hold().rows == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (MORNING, "needs a stream"),
        (["--stream", "tokyo", "--from", "2026-03-01"], "a time to which"),
        (["--stream", "tokyo", "--stream", "tokio", *MORNING], "no stream named 'tokio'"),
        (["--stream", "tokyo", "--from", "2020-01-01", "--to", "2026-01-01"], "within 400 days"),
        (["--stream", "tokyo", "--from", "2199-01-01", "--to", "2199-01-01"], "yet to come"),
        (["--release", "9"], "no hold in force has the id '9'"),
    ],
)
def test_a_hold_that_makes_no_sense_is_refused(hold, words, message):
    outcome = hold(*words)
    assert (bool(outcome.status), message in outcome.stderr, hold().rows) == (True, True, [])
