"""A customer sees its own, and nothing else. All that it must not see is marked with a word that no page has."""

import io
import json
import re
import time
import zipfile
from dataclasses import replace
from datetime import datetime
from itertools import product

import pytest

from monitor.ledger import AirLog, Corrections, Ledger, Run
from monitor.ledger.closing import close_days, parse_last_day
from monitor.queries import Filter, Selection
from monitor.queries.events import shown_event
from monitor.reports import KINDS
from monitor.runtime.status import WorkerStatus
from monitor.web.backend import Backend
from monitor.web.scoped import backend_within
from monitor.web.server import ROUTES
from store.journal import JOURNAL_FILE, Journal
from store.journal.database import Database
from store.journal.records import Title
from store.journal.schema import MIGRATIONS
from store.journal.scope import OutOfScopeError, Scope
from store.journal.scoped import within
from tests.support.encoding import live_mp3, sweep
from tests.support.journal import SONG, SPOT, air, sighting
from tests.support.recorded import received, record
from tests.support.site import Site
from tests.web.test_events import blocks

START = datetime.fromisoformat("2026-03-28T22:00:00+00:00").timestamp()
SCOPES = {
    "advertiser": {"advertisers": ["cafe  UMIT"]},
    "label": {"labels": ["Blue Note"]},
    "station": {"streams": ["paris"]},
    "advertiser on a station": {"advertisers": ["Café Ümit"], "streams": ["paris"]},
}
NOBODYS = ["xprivate", "xunaired", "xworker", "xreason", "xoperator"]
HIDDEN = {
    "advertiser": [*NOBODYS, "xrival", "spot-2", "xsong", "song-", "xstation"],
    "label": [*NOBODYS, "xrival", "spot-", "ümit", "song-2", "xstation"],
    "station": [*NOBODYS, "xfar", "song-2"],
    "advertiser on a station": [*NOBODYS, "xrival", "spot-2", "xsong", "song-", "xstation", "xfar"],
}


@pytest.fixture(scope="module")
def service(catalogue, tmp_path_factory):
    data = catalogue.copy(tmp_path_factory.mktemp("service"))
    with Site(data, {"paris": "Europe/Paris", "xfar": "America/New_York"}) as site:
        journal, edit = site.journal, site.catalogue.edit
        edit("spot-1", values={"advertiser": "Café Ümit", "campaign": "Spring", "xprivate-rate": "xprivate 950"})
        edit("spot-2", values={"advertiser": "xrival", "campaign": "xrival days", "title": "Not Café Ümit xrival"})
        edit("song-1", values={"label": "Blue Note", "title": "xsong", "xprivate-rate": "xprivate 7"})
        edit("song-3", values={"title": "xunaired", "album": "Blue Note"})
        own, rival, song, far_song = map(site.catalogue.get, ("spot-1", "spot-2", "song-1", "song-2"))
        journal.streams.declare("paris", "Europe/Paris", {"fee": "xprivate"})
        for stream in site.statuses:
            AirLog(journal).heard(stream, START, START + 7200, 100)
        journal.air.add_title("paris", Title(START, "xstation"))
        site.own = air(journal, "paris", own, START + 120).id
        site.rivals = air(journal, "paris", rival, START + 130, copies=("song-3", "xunaired")).id
        site.bed = air(journal, "paris", song, START + 130, 6, within="spot-2").id
        site.song = air(journal, "paris", song, START + 300).id
        site.far = air(journal, "xfar", own, START + 3700).id
        site.far_song = air(journal, "xfar", far_song, START + 400).id
        site.lost, site.won = air(journal, "paris", own, START + 600).id, air(journal, "paris", rival, START + 700).id
        site.false = air(journal, "paris", own, START + 110).id
        corrections = Corrections(journal, "xoperator")
        corrections.mark_false(site.false, "xreason")
        close_days(journal, parse_last_day("2026-03"), Filter().day_start, [], "xreason", "xoperator")
        corrections.reassign(site.lost, rival, "xreason")
        corrections.reassign(site.won, own, "xreason")
        site.live = site.broadcast("paris", rival, time.time() - 3, 3, ended=False)
        site.statuses["paris"] = replace(site.statuses["paris"], title="xstation", node="xworker")
        site.worker_statuses, site.trouble = [WorkerStatus("xworker", 2, 0.1)], ["xworker is starting"]
        record(data, received(live_mp3(sweep(30)), START + 108), "paris")
        record(data, received(live_mp3(sweep(14)), START + 598), "paris")
        site.bearers = {name: site.add_token("viewer", **scope) for name, scope in SCOPES.items()}
        yield site


def get(site, whose, path, **parameters):
    return site.ask("GET", path, site.bearers[whose], params=parameters)


def ids(site, whose, path="/api/v1/plays", **parameters):
    return {item["id"] for item in get(site, whose, path, **parameters).json()["items"]}


def addresses(site):
    """Every route that serves customers, with every value of its path that exists."""
    plays = [site.own, site.rivals, site.bed, site.far, site.lost, site.won, site.false, site.live]
    references = ["spot-1", "spot-2", "song-1", "song-2", "song-3"]
    queries = {"after": "0", "follow": "false", "status": "all", "include_changes": "true", "date": "2026-03-28"}
    for route in (route for route in ROUTES if route.role == "customer"):
        assert route.method == "GET"
        known = {"id": plays if "/plays/" in route.path else references, "name": ["paris", "xfar"], "report": KINDS}
        known["picture"] = ["songs", "advertisers"]
        steps = re.findall(r"{(\w+)}", route.path)
        fields = getattr(route.hints.get("query"), "__struct_fields__", ())
        query = {name: value for name, value in queries.items() if name in fields}
        variants = [{"field": f} for f in ("reference", "advertiser", "campaign")] if "field" in fields else [query]
        if route.path.startswith("/catalogue/"):
            variants = [{"to": "2026-03-31"}]
        for values, variant in product(product(*(known[step] for step in steps)), variants):
            if not route.path.endswith(("/clip", "/bundle")):  # What can be heard has tests of its own.
                yield route.path.format(**dict(zip(steps, values, strict=True))), values, variant


@pytest.mark.parametrize("whose", SCOPES)
def test_no_route_or_page_shows_a_customer_anything_outside_its_scope(service, whose):
    served = 0
    for path, values, query in addresses(service):
        answer = get(service, whose, path, **query)
        assert answer.status_code in (200, 403, 404, 405), (path, answer.text)
        text = answer.content.decode(errors="replace").lower()
        for value in values if answer.status_code == 404 else ():
            text = text.replace(value, "")
        assert [word for word in HIDDEN[whose] if word in text] == [], path
        assert answer.status_code != 403 or "reports/" in path, path
        served += answer.status_code == 200
    assert served > 35


def test_the_marked_words_are_there_for_a_viewer_to_see(service):
    paths = "/", "/api/v1/plays", "/api/v1/references", f"/plays/{service.lost}"
    viewer = service.add_token("viewer")
    text = " ".join(service.ask("GET", path, viewer).text for path in paths).lower()
    assert [word for words in HIDDEN.values() for word in words if word not in text] == []


@pytest.mark.parametrize("whose", ["advertiser", "station", "viewer", "operator"])
def test_a_page_offers_only_what_the_role_may_use(service, whose):
    bearer = service.bearers.get(whose) or service.add_token(whose)
    pages = ["/", "/now", "/plays", f"/plays/{service.own}", "/catalogue", "/catalogue/spot-1", "/streams/paris"]
    pages += ["/reports", "/integrate", *([] if whose in SCOPES else ["/billing"])]
    answers = [service.ask("GET", path, bearer) for path in pages]
    assert {answer.status_code for answer in answers} == {200}
    text = " ".join(answer.text for answer in answers)
    assert ("data-method=" in text) == (whose == "operator")
    for link in set(re.findall(r'<a [^>]*href="(/(?!api/)[^"?#]*)', text)):
        assert service.ask("GET", link, bearer).status_code != 403, link


def test_a_customer_gets_all_of_its_own(service):
    site = service
    assert ids(site, "advertiser") == {site.own, site.far, site.lost}
    assert ids(site, "advertiser", include_changes="true") == {site.own, site.far, site.won}
    assert ids(site, "advertiser on a station") == {site.own, site.lost}
    assert ids(site, "label") == {site.bed, site.song}
    assert ids(site, "station") == {site.own, site.rivals, site.bed, site.song, site.lost, site.won}
    assert ids(site, "advertiser", "/api/v1/references") == {"spot-1"}
    assert ids(site, "label", "/api/v1/references") == {"song-1"}
    assert ids(site, "station", "/api/v1/references") == {"spot-1", "spot-2", "song-1"}
    bed = get(site, "label", f"/api/v1/plays/{site.bed}").json()
    assert (bed["within"], bed["within_kind"], bed["metadata"]["label"]) == ("", "spot", "Blue Note")
    for whose, filter in ("advertiser", {"advertiser": "Café Ümit"}), ("label", {"reference": "song-1"}):
        theirs, ours = get(site, whose, "/api/v1/reports/airplay").json(), site.get("/api/v1/reports/airplay", **filter)
        assert [row | {"metadata": 0} for row in theirs["items"]] == [row | {"metadata": 0} for row in ours["items"]]


def test_no_filter_widens_a_scope_or_finds_what_it_hides(service):
    for filter in {"advertiser": "xrival"}, {"reference": "spot-2"}, {"search": "xrival"}, {"stream": "xfar"}:
        assert ids(service, "advertiser on a station", **filter) == set()
    for whose, path in product(("advertiser", "station"), ("/api/v1/plays", "/api/v1/references")):
        assert ids(service, whose, path, search="950") == set()
        assert ids(service, whose, path, search="spring umit")
    for path in "/api/v1/plays/export", "/api/v1/reports/proof":
        assert get(service, "advertiser", path, columns="xprivate-rate").status_code == 400


def test_a_chart_is_of_the_scope_alone_and_knows_neither_own_columns_nor_tags(service):
    path = "/api/v1/reports/airplay"
    rows = get(service, "advertiser", path, group="advertiser").json()["items"]
    assert [(row["advertiser"], row["plays"]) for row in rows] == [("Café Ümit", 3)]
    assert get(service, "advertiser", path, where="advertiser=xrival").json()["items"] == []
    for query in {"group": "xprivate-rate"}, {"where": "xprivate-rate=xprivate 950"}, {"where": "fee=xprivate"}:
        assert service.get(path, **query)["items"]
        assert [get(service, whose, path, **query).status_code for whose in ("advertiser", "station")] == [400, 400]
    assert "xprivate" not in get(service, "station", path, group="rate").text


def test_a_play_that_changes_hands_after_the_closing_is_withdrawn_from_one_and_found_for_the_other(service):
    rows = get(service, "advertiser", "/api/v1/reports/changes").json()["items"]
    assert [(row["id"], row["change"], row["reference"], row["reason"]) for row in rows] == [
        (service.lost, "withdrawn", "spot-1", "it was given another reference"),
        (service.won, "found", "spot-1", "it was given another reference"),
    ]


def test_billing_from_a_customers_feed_gives_its_plays(service):
    answer = get(service, "advertiser", "/api/v1/events", after=0, follow="false")
    latest = {(play := json.loads(block["data"])["data"])["id"]: play for block in blocks(answer) if "data" in block}
    counted = {id for id, play in latest.items() if play["status"] == "final"}
    assert counted == ids(service, "advertiser", include_changes="true")


def test_a_start_that_ends_as_another_customers_play_is_retracted():
    rival = replace(SPOT, id="rival", metadata={"advertiser": "Rivalco"})
    with Journal(None) as journal:
        heard = [sighting(SPOT, 100, 105, state="started"), sighting(rival, 100, 110, state="ongoing")]
        Ledger(journal).observe(Run("run", "one", 0), [*heard, sighting(rival, 100)])
        for name, types in ("Acme", ["play.started", "play.retracted"]), ("Rivalco", ["play.ended"]), ("Other", []):
            shown = filter(None, (shown_event(journal, Scope((name,)), e) for e in journal.events.after(0)))
            bodies = [json.loads(event.body) for event in shown]
            assert [(body["type"], body["data"]["advertiser"]) for body in bodies] == [(type, name) for type in types]


def test_a_customer_hears_no_other_air(service):
    stretch = {"from": "2026-03-28T23:02:00", "to": "2026-03-28T23:02:14"}
    for whose, path, query, status in [
        ("advertiser", f"/plays/{service.own}/clip", {}, 200),
        ("advertiser", f"/plays/{service.own}/clip", {"margin": 1}, 403),
        ("advertiser", f"/plays/{service.false}/clip", {}, 403),
        ("advertiser", f"/plays/{service.rivals}/clip", {}, 404),
        ("advertiser", "/streams/paris/clip", stretch, 403),
        ("station", "/streams/paris/clip", stretch, 200),
        ("station", "/streams/xfar/clip", stretch, 404),
    ]:
        assert get(service, whose, f"/api/v1{path}", **query).status_code == status, (whose, path, query)
    assert get(service, "advertiser", "/streams/paris", listen=stretch["from"]).status_code == 403
    with zipfile.ZipFile(io.BytesIO(get(service, "advertiser", "/api/v1/reports/proof/bundle").content)) as bundle:
        (clip,) = [name for name in bundle.namelist() if name.endswith(".mp3")]
        assert service.own in clip and b"xprivate" not in bundle.read("index.html") + bundle.read("proof.csv")
        assert b"changed since the closing: 1 airing" in bundle.read("index.html")


def test_a_billed_play_that_proved_to_be_a_rivals_has_a_clip_only_for_staff(service):
    def has_clip(report):
        return {row["id"]: row["clip"] for row in report["items"]}[service.lost]

    assert has_clip(service.get("/api/v1/reports/proof"))
    assert not has_clip(get(service, "advertiser", "/api/v1/reports/proof").json())


def test_a_handler_that_reaches_past_the_scope_is_refused(service):
    scope = Scope(streams=("paris",))
    with Backend(service) as whole:
        backend, journal = backend_within(whole, scope), within(service.journal, scope)
        for view, part in (backend, "daemon"), (backend, "catalogue"), (backend, "data_dir"), (journal, "events"):
            with pytest.raises(OutOfScopeError):
                getattr(view, part)


def test_advertisers_and_labels_add_up_and_a_play_keeps_the_advertiser_that_it_aired_for():
    sold = replace(SPOT, metadata={"advertiser": "Buyer"})
    with Journal(None) as journal:
        plays = [air(journal, "one", each, 1000 * at).id for at, each in enumerate([SPOT, sold, SONG], 1)]
        plays.append(air(journal, "one", replace(SONG, id="signed", metadata={"label": "Blue"}), 5000).id)
        selection = Selection(within(journal, Scope(("Acme",), ("blue",))), Filter())
        assert [play.id for play in selection] == [plays[0], plays[3]]


def test_a_search_skips_the_own_columns_of_plays_from_before_there_were_scopes(tmp_path):
    before = next(place for place, migration in enumerate(MIGRATIONS) if "standard_words" in migration)
    database = Database(tmp_path / JOURNAL_FILE, MIGRATIONS[:before])
    database.execute("INSERT INTO editions VALUES (1, 1, 'sale', 'spot', 30, ?, '')", '{"rate":"950","title":"Été"}')
    database.execute("INSERT INTO edition_words VALUES (1, 1, ?)", b"sale 950 ete")
    database.close()
    with Journal(tmp_path) as journal:
        views = journal, within(journal, Scope(streams=("one",)))
        found = [[Selection(view, Filter(searches=(w,))).editions.count for w in ("950", "été")] for view in views]
        assert found == [[1, 1], [0, 1]]


def test_the_campaigns_page_counts_by_each_stations_clock(service):
    page = get(service, "advertiser", "/").text
    assert re.findall(r'aria-label="([^"]+: \d+)"', page) == [
        "paris, 2026-03-28: 2",
        "xfar, 2026-03-28: 1",
        "2026-03-28 at 19: 1",
        "2026-03-28 at 23: 2",
    ]
    cell = get(service, "advertiser", "/campaigns", day="2026-03-28", hour=19).text
    assert re.findall(r'src="/api/v1/plays/(\w+)/clip"', cell) == [service.far]
    assert get(service, "advertiser", "/campaigns", **{"from": "2026-01-01", "to": "2026-12-31"}).status_code == 400
