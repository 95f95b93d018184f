import time

import pytest

from monitor.web.server import ROUTES
from tests.support.site import Site
from tests.web.test_events import blocks

RANKS = ["anyone", "customer", "viewer", "operator", "admin"]
READING_POSTS = {
    "/api/v1/identify",
    "/api/v1/reports/reconcile",
    "/reports/reconcile/preview",
    "/api/v1/find",
    "/find/airings",
}


@pytest.fixture
def bare_site(tmp_path):
    with Site(tmp_path, {"paris": "Europe/Paris"}) as site:
        yield site


def sign_in(site, bearer):
    token = bearer["Authorization"].removeprefix("Bearer ")
    answer = site.ask("POST", "/sign-in", {}, data={"token": token}, allow_redirects=False)
    return {"Cookie": answer.headers["Set-Cookie"].partition(";")[0], "Origin": site.url}


def test_every_route_and_page_refuses_each_role_below_its_own(bare_site):
    bearers = {role: bare_site.add_token(role) for role in ("viewer", "operator", "admin")}
    bearers |= {"customer": bare_site.add_token("viewer", streams=["paris"]), "anyone": {}}
    for route in ROUTES:
        for rank, headers in bearers.items():
            # A handler that is reached refuses the unknown parameter, or finds nothing, so the walk changes nothing.
            path = route.path.replace("{", "").replace("}", "")
            status = bare_site.ask(route.method, f"{path}?unknown=1", headers).status_code
            if RANKS.index(rank) >= RANKS.index(route.role):
                assert status not in (401, 403, 500), (rank, route.method, route.path)
            else:
                assert status == (401 if rank == "anyone" else 403), (rank, route.method, route.path)


def test_only_an_operator_changes_anything_and_only_an_admin_streams_and_tokens():
    for route in ROUTES:
        changes = route.method != "GET" and route.path not in READING_POSTS
        least = "operator" if changes else "anyone" if route.path == "/healthz" else "customer"
        if "/tokens" in route.path or (changes and "/streams" in route.path):
            least = "admin"
        assert RANKS.index(route.role) >= RANKS.index(least), (route.method, route.path)


def test_the_description_gives_the_role_of_every_route(site):
    paths = site.get("/api/v1/openapi.json")["paths"]
    described = {(verb.upper(), path, each["x-role"]) for path, verbs in paths.items() for verb, each in verbs.items()}
    assert described >= {(r.method, r.path, r.role) for r in ROUTES if r.path.startswith("/api/")}


def test_a_change_records_the_name_of_its_token(own_site):
    operator, path = own_site.add_token("operator"), f"/api/v1/plays/{own_site.plays[0]}/corrections"
    own_site.ask("POST", path, operator, json={"action": "mark_false", "reason": "a jingle"})
    own_site.ask("POST", path, json={"action": "undo", "reason": "it was not"})
    assert [entry["author"] for entry in own_site.get(path)["items"]] == ["operator 1", "main token"]
    closed = own_site.ask("POST", "/api/v1/closings", sign_in(own_site, operator), json={"day": "2026-03"})
    assert closed.json()["items"][0]["author"] == "operator 1"


def test_a_token_is_stored_hashed_and_shown_once(bare_site):
    secret = bare_site.add_token("admin")["Authorization"].removeprefix("Bearer ")
    assert secret not in str(bare_site.get("/api/v1/tokens"))
    assert not any(secret.encode() in file.read_bytes() for file in bare_site.config.data.glob("*.*"))


def test_a_removed_token_stops_at_once_with_its_session_and_its_feed(bare_site):
    bearer = bare_site.add_token("viewer")
    cookie = sign_in(bare_site, bearer)
    with bare_site.ask("GET", "/api/v1/events", bearer, stream=True) as answer:
        feed = blocks(answer)
        next(feed)
        bare_site.journal.tokens.remove("Viewer 1")  # As the command line does, from another connection.
        assert [bare_site.ask("GET", "/plays", headers).status_code for headers in (bearer, cookie)] == [401, 401]
        assert list(feed) == []


def test_a_feed_ends_with_its_session(bare_site):
    cookie = sign_in(bare_site, bare_site.add_token("viewer"))
    with bare_site.ask("GET", "/api/v1/events", cookie, stream=True) as answer:
        feed = blocks(answer)
        next(feed)
        bare_site.ask("POST", "/sign-out", cookie)
        assert list(feed) == []


def test_a_token_works_to_the_end_of_its_last_day(bare_site, monkeypatch):
    bearer = bare_site.add_token("viewer", expires="2099-03-31")
    for clock, status in ((2099, 3, 31, 23, 59, 59), 200), ((2099, 4, 1, 0, 0, 0), 401):
        monkeypatch.setattr(time, "time", lambda clock=clock: time.mktime((*clock, 0, 0, -1)))
        assert bare_site.ask("GET", "/api/v1/plays", bearer).status_code == status
    assert bare_site.get("/api/v1/tokens")["items"][0]["expired"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"name": "VIEWER  1"}, 409, "already a token named"),
        ({"name": " "}, 400, "needs a name"),
        ({"name": "Airtally"}, 400, "another author"),
        ({"advertisers": [" "]}, 400, "is blank"),
        ({"role": "operator", "labels": ["Blue"]}, 400, "only a viewer"),
        ({"expires": "2020-01-01"}, 400, "expired already"),
        ({"advertiser": ["Acme"]}, 400, "unknown field"),
    ],
)
def test_a_token_that_cannot_be_as_asked_is_not_made(bare_site, fields, status, cause):
    bare_site.add_token("viewer")
    answer = bare_site.ask("POST", "/api/v1/tokens", json={"name": "new", "role": "viewer", **fields})
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)
    assert len(bare_site.get("/api/v1/tokens")["items"]) == 1
