"""Where a report may leave out what was meant, it says so."""

from dataclasses import replace

import pytest

from tests.support.cli import airtally
from tests.support.journal import SONG, SPOT, air
from tests.support.recorded import NOON

DAY_S = 86400


@pytest.fixture
def labelled_late(site):
    site.journal.streams.declare("radio", "UTC")
    air(site.journal, "radio", replace(SPOT, metadata={}), NOON)
    air(site.journal, "radio", SPOT, NOON + DAY_S)
    air(site.journal, "radio", SONG, NOON + 100)
    return site


@pytest.mark.parametrize("command", ["report proof", "report airplay", "plays"])
def test_plays_from_before_a_spot_had_its_advertiser_are_pointed_out(labelled_late, command):
    def told(*options):
        outcome = airtally(*command.split(), "--data", labelled_late.data, "--format", "jsonl", *options)
        return len(outcome.rows), "such as of 'spot-a'" in outcome.stderr, "fits the filter" in outcome.stderr

    assert told("--advertiser", "acme") == (1, True, False)
    assert told("--advertiser", "acme", "--from", "2026-06-02") == (1, False, False)
    assert told("--reference", "spot-a") == (2, False, False)
    assert told("--advertiser", "acne") == told("--reference", "Spot-A") == (0, False, True)


@pytest.mark.parametrize(
    ("headings", "assumed"),
    [
        ("From,To,Spots,Rate", None),
        ("From (CET),To (CET),Spots,Rate", "for the whole day."),
        ("From,To (CET),Spots,Rate", "for one time, not a window."),
        ("From (CET),To,Spots,Rate", "from the start of the day."),
        ("From,To,Frequency,Rate", "for one airing."),
    ],
)
def test_a_schedules_unknown_headings_are_named_with_what_was_assumed(labelled_late, headings, assumed):
    told = labelled_late.reconcile(f"Station,Spot,Date,{headings}\nradio,spot-a,2026-06-01,06:00,10:00,2,80").stderr
    assert "'Rate'." in told
    assert f"each line is taken as an order {assumed}" in told if assumed else "is taken as" not in told


def test_a_listing_of_one_kind_refuses_the_other(site):
    assert site.report("proof", "--kind", "spot").status == 0
    outcome = site.report("proof", "--kind", "music")
    assert (outcome.status, outcome.stderr) == (2, "airtally: proof lists only the kind spot, not music\n")


def test_a_bundle_that_cannot_be_written_is_named(site):
    path = site.data / "journal.sqlite" / "proof.zip"
    assert site.report("proof", "--bundle", path).stderr == f"airtally: {path}: Not a directory\n"


def test_an_option_that_would_have_no_effect_is_refused(site):
    assert "--tolerance is for reconcile" in site.report("airplay", "--tolerance", "5").stderr
    assert site.report("uptime", "--detail", "--by", "day").status == 2
