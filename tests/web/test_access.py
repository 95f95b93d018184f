import socket
import time

import pytest

from monitor.config import load_config
from monitor.config.http import Http
from monitor.web.api.index import routes
from store.errors import AirtallyError, UsageError
from tests.support.site import Site

MARK_FALSE = {"action": "mark_false", "reason": "a jingle"}


def signed_in(site):
    answer = site.ask("POST", "/sign-in", {}, data={"token": site.token}, allow_redirects=False)
    return {"Cookie": answer.headers["Set-Cookie"].partition(";")[0]}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}])
def test_only_the_health_check_answers_without_the_token(site, headers):
    for route in routes:
        answer = site.ask(route.method, route.path.replace("{", "").replace("}", ""), headers)
        assert answer.status_code == (200 if route.path == "/healthz" else 401), route.path
    assert answer.headers["Content-Type"] == "application/problem+json"
    for path in "/", "/plays", f"/plays/{site.plays[0]}", "/catalogue", "/streams/paris", "/reports/airplay/preview":
        answer = site.ask("GET", path, headers)
        assert (answer.status_code, "Sign in" in answer.text, "Song" in answer.text) == (401, True, False)


def test_a_link_signs_in_and_leaves_the_token_out_of_the_address_and_the_cookie(site):
    answer = site.ask("GET", f"/plays?kind=spot&token={site.token}", {}, allow_redirects=False)
    assert answer.headers["Location"] == "/plays?kind=spot"
    cookie = answer.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie and site.token not in cookie
    assert site.ask("GET", f"/api/v1/plays?token={site.token}", {}).status_code == 401


@pytest.mark.parametrize("elsewhere", ["//example.org", "/\\example.org", "https://example.org", "/\t/example.org"])
def test_signing_in_leads_only_to_this_server(site, elsewhere):
    answer = site.ask("POST", "/sign-in", {}, data={"token": site.token, "next": elsewhere}, allow_redirects=False)
    assert answer.headers["Location"] == "/"


def test_the_cookie_makes_changes_only_from_the_dashboard(own_site):
    cookie, path = signed_in(own_site), f"/api/v1/plays/{own_site.plays[0]}/corrections"
    for source in {}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}:
        assert own_site.ask("POST", path, cookie | source, json=MARK_FALSE).status_code == 403
    assert own_site.ask("POST", path, cookie | {"Origin": own_site.url}, json=MARK_FALSE).status_code == 200


def test_a_cookie_that_is_altered_or_old_is_refused(site, monkeypatch):
    cookie = signed_in(site)
    assert site.ask("GET", "/", cookie).status_code == 200
    assert site.ask("GET", "/", {"Cookie": cookie["Cookie"].replace("=", "=9")}).status_code == 401
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31 * 86400)
    assert site.ask("GET", "/", cookie).status_code == 401


def test_signing_out_voids_that_cookie_alone_and_a_restart_changes_neither(tmp_path):
    with Site(tmp_path, {}) as site:
        leaving, staying = signed_in(site), signed_in(site)
        site.ask("POST", "/sign-out", leaving | {"Origin": site.url})
        assert [site.ask("GET", "/", cookie).status_code for cookie in (leaving, staying)] == [401, 200]
    assert staying["Cookie"].partition("=")[2] not in (tmp_path / "sessions.json").read_text()
    with Site(tmp_path, {}) as site:
        assert [site.ask("GET", "/", cookie).status_code for cookie in (leaving, staying)] == [401, 200]


def test_a_session_ends_with_its_token(tmp_path):
    with Site(tmp_path, {}) as site:
        old = signed_in(site)["Cookie"].partition("=")[2]
    (tmp_path / "token").unlink()
    with Site(tmp_path, {}) as site:
        name = signed_in(site)["Cookie"].partition("=")[0]
        assert site.ask("GET", "/", {"Cookie": f"{name}={old}"}).status_code == 401


def test_signing_in_works_while_the_sessions_cannot_be_stored(tmp_path):
    (tmp_path / "sessions.json").mkdir()
    with Site(tmp_path, {}) as site:
        assert site.ask("GET", "/", signed_in(site)).status_code == 200


def test_the_token_is_made_once_and_for_its_owner_alone(tmp_path):
    with Site(tmp_path, {}) as first:
        assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    with Site(tmp_path, {}) as second:
        assert second.token == first.token and len(first.token) > 40


def test_a_token_file_is_used_and_must_not_be_empty(tmp_path):
    http = Http(listen="127.0.0.1:0", token_file=tmp_path / "mine")
    http.token_file.write_text("\n")
    with pytest.raises(UsageError, match="mine must hold one line"), Site(tmp_path, {}, http=http):
        pass
    http.token_file.write_text("open-sesame\n")
    with Site(tmp_path, {}, http=http) as site:
        assert site.ask("GET", "/api/v1/plays", {"Authorization": "bearer open-sesame"}).status_code == 200
    assert not (tmp_path / "token").exists()


def test_the_token_can_come_from_the_environment(tmp_path, monkeypatch):
    def http_with(token, more=""):
        monkeypatch.setenv("MAIN_TOKEN", token)
        file = tmp_path / "config.toml"
        file.write_text('[http]\nlisten = "127.0.0.1:0"\ntoken = { env = "MAIN_TOKEN" }\n' + more)
        return load_config(file).http

    with Site(tmp_path, {}, http=http_with("open-sesame\n")) as site:
        assert site.ask("GET", "/api/v1/plays", {"Authorization": "Bearer open-sesame"}).status_code == 200
    assert not (tmp_path / "token").exists() and "sesame" not in repr(site.config)
    with pytest.raises(UsageError, match="must hold one line"), Site(tmp_path, {}, http=http_with(" ")):
        pass
    with pytest.raises(UsageError, match="not both"):
        http_with("open-sesame", 'token_file = "mine"')


def test_a_request_that_is_not_http_leaves_no_token_in_the_log(site, caplog):
    with socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2]))) as client:
        client.sendall(f"GET / HTTP/1.1\r\nAuthorization: Bearer {site.token}\0\r\n\r\n".encode())
        assert b" 400 " in client.recv(100)
    assert site.token not in caplog.text


def test_a_port_that_is_taken_is_named(site, tmp_path):
    listen = site.url.removeprefix("http://")
    with pytest.raises(AirtallyError, match=f"{listen}: Address already in use"):
        Site(tmp_path, {}, http=Http(listen=listen)).__enter__()
