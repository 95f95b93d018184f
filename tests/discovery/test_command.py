"""`discover` on real audio."""

import pytest

from tests.support.cli import airtally
from tests.support.daemon import instant
from tests.support.recorded import NOON


def listed(data, *options):
    return airtally("discover", "--data", data, "--format", "jsonl", *options).rows


def times(rows):
    return [instant(row[edge]) - NOON for row in rows for edge in ("start", "end")]


def test_unknown_spots_are_listed_with_their_edges_also_on_a_known_bed(data):
    often, twice = listed(data)
    assert times(often["airings"]) == pytest.approx([4, 12, 30, 38, 1022, 1030], abs=0.5)
    assert times(twice["airings"]) == pytest.approx([18, 30, 1034, 1046], abs=0.5)
    assert [row["id"] for row in listed(data, "--from", "2026-06-01T12:17:12Z")] == [twice["id"]]


def test_accepting_bills_the_past_airings(data):
    often, twice = listed(data)
    assert (
        airtally("discover", "accept", often["id"], "--id", "rival", "--advertiser", "Rival", "--data", data).status
        == 0
    )
    plays = airtally("plays", "--advertiser", "Rival", "--data", data, "--format", "jsonl").rows
    assert times(plays) == pytest.approx(times(often["airings"]), abs=0.3)
    assert {(play["reference"], play["kind"], play["complete"]) for play in plays} == {("rival", "spot", True)}
    assert [row["id"] for row in listed(data)] == [twice["id"]]
    again = airtally("discover", "accept", often["id"], "--data", data)
    assert again.status == 1 and "accepted already" in again.stderr


def test_a_dismissal_is_all_or_nothing_and_can_be_undone(data):
    ids = [row["id"] for row in listed(data)]
    assert "no discovery 'dis_0'" in airtally("discover", "dismiss", ids[0], "dis_0", "--data", data).stderr
    assert airtally("discover", "dismiss", ids[1], "--data", data).status == 0
    assert [[row["id"] for row in listed(data, *more)] for more in ([], ["--dismissed"])] == [ids[:1], ids[1:]]
    airtally("discover", "dismiss", "--undo", ids[1], "--data", data)
    assert [row["id"] for row in listed(data)] == ids


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--trim-start", "7.9"], "must leave"), (["--trim-end", "nan"], "must leave"), (["--id", "song-1"], "song-1")],
)
def test_an_acceptance_that_fails_leaves_the_discovery(data, options, cause):
    before = listed(data)
    result = airtally("discover", "accept", before[0]["id"], *options, "--data", data)
    assert result.status and cause in result.stderr and listed(data) == before
