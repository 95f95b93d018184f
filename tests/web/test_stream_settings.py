import pytest

from tests.support.encoding import live_mp3, sweep
from tests.support.listening import stream_config
from tests.support.site import Site
from tests.support.station import Station

NEW = {
    "name": "a/b",
    "url": "https://one.invalid/k3y",
    "username": "ann",
    "password": "hunter2",
    "tags": {"Market": "x"},
}
ADDRESS = "/api/v1/streams/a%2Fb"


@pytest.fixture
def empty(tmp_path):
    with Site(tmp_path, {}, streams=(stream_config("https://fixed.invalid/", name="fixed"),)) as site:
        yield site


def test_a_stream_is_added_changed_and_removed_and_its_secrets_are_not_shown(empty):
    added = empty.ask("POST", "/api/v1/streams", json=NEW)
    assert (added.status_code, added.json()["password"], added.json()["tags"]) == (201, "***", {"market": "x"})
    assert empty.ask("POST", "/api/v1/streams", json=NEW).status_code == 409
    assert empty.get(ADDRESS)["tags"] == {"market": "x"}
    for path in added.headers["Location"], "/stream-settings", "/stream-settings/a%2Fb", "/streams/a%2Fb":
        assert "one.invalid" in (text := str(empty.get(path))) and "hunter2" not in text and "k3y" not in text
    paused = empty.ask("PATCH", ADDRESS, json={"paused": True, "tags": {"market": None, "group": "y"}}).json()
    assert (paused["paused"], paused["tags"], paused["password"]) == (True, {"group": "y"}, "***")
    moved = empty.ask("PATCH", ADDRESS, json={"url": "https://two.invalid/"}).json()
    assert (moved["password"], moved["dropped"]) == (None, ["username", "password"])
    assert [empty.ask("DELETE", ADDRESS).status_code for _ in range(2)] == [204, 404]
    assert [stream["name"] for stream in empty.get("/api/v1/stream-settings")["items"]] == ["fixed"]


def test_the_configs_streams_are_read_only_and_nothing_local_can_be_named(empty):
    assert {empty.ask(method, "/api/v1/streams/fixed", json={}).status_code for method in ("PATCH", "DELETE")} == {409}
    local = {"pipe": "fifo"}, {"device": "x"}, {"ca_file": "x"}, {"sdp_file": "x"}, {"password": {"env": "LANG"}}
    for more in (*local, {"url": "file://localhost/x.mp3"}, {"fallback_urls": ["x.mp3"]}):
        for path in "/api/v1/streams", "/api/v1/stream-trials":
            assert empty.ask("POST", path, json=NEW | more).status_code == 400


def test_a_trial_hears_the_stream_and_follows_no_link_to_a_file(empty, tmp_path):
    (file := tmp_path / "air.mp3").write_bytes(live_mp3(sweep(5)))

    with Station() as station:
        live = station.mount("/live", file.read_bytes(), 5).url
        link = station.file("/link", f"#EXTM3U\n{file.as_uri()}\n")
        moved = station.file("/moved", status=302, headers={"Location": file.as_uri()})
        body = {"url": live, "fallback_urls": [link, moved]}
        heard, *refused = empty.ask("POST", "/api/v1/stream-trials", json=body).json()["items"]
    assert heard["failure"] is None and heard["format"].startswith("mp3")
    assert [trial["failure"] for trial in refused] == 2 * [
        "the server points to something other than an http or https address"
    ]
    assert not empty.journal.added_streams.all()
