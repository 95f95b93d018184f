"""Reconciling after the catalogue has changed, or the days were closed."""

from dataclasses import replace

import pytest

from tests.support.cli import airtally
from tests.support.journal import SPOT, air, monitor
from tests.support.recorded import NOON


@pytest.fixture
def judged(site):
    site.journal.streams.declare("radio", "UTC")
    monitor(site.journal, "radio", NOON - 86400, NOON + 86400)

    def judged(spot, *options):
        rows = site.reconcile(f"Station,Spot,Date,From,To\nradio,{spot},2026-06-01,11:00,13:00", *options).rows
        return [(row["result"], row["advertiser"]) for row in rows if row["result"] != "extra"]

    return judged


def test_an_airing_found_after_the_closing_is_neither_billed_nor_called_missed(site, judged):
    site.catalogue(SPOT)
    airtally("close", "2026-06", "--data", site.data)
    assert judged("ACME1") == [("missed", "Acme")]
    air(site.journal, "radio", SPOT, NOON)
    assert judged("ACME1") == [("unknown", "Acme")]
    assert judged("ACME1", "--include-changes") == [("as_ordered", "Acme")]


def test_an_airing_is_reconciled_under_the_advertiser_that_it_has(site, judged):
    air(site.journal, "radio", SPOT, NOON)
    site.catalogue(replace(SPOT, metadata={**SPOT.metadata, "advertiser": "Zenith"}))
    assert judged("ACME1") == judged("ACME1", "--advertiser", "acme") == [("as_ordered", "Acme")]


@pytest.mark.parametrize("names", [{"ad_id": "NEW1"}, {}])
def test_the_plays_of_an_ids_earlier_audio_serve_only_their_own_orders(site, judged, names):
    air(site.journal, "radio", SPOT, NOON)
    new = replace(SPOT, metadata={"advertiser": "Zenith", **names})
    site.catalogue(new)
    site.journal.names.vacate(SPOT.id, "old audio")
    site.journal.names.occupy(new, "new audio")
    assert (judged(SPOT.id), judged("ACME1")) == ([("unknown", "Zenith")], [("as_ordered", "Acme")])
