import csv
import io
import json

import pytest

from tests.support.cli import airtally


def ids(site, **parameters):
    return [play["id"] for play in site.get("/api/v1/plays", **parameters)["items"]]


def correct(site, play, **body):
    return site.ask("POST", f"/api/v1/plays/{play}/corrections", json=body)


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"stream": "paris"}, [0, 1, 3]),
        ({"reference": "spot-1"}, [1, 4]),
        ({"to": "2026-03-28"}, [0, 1, 2, 4]),
        ({"from": "2026-03-29"}, [3]),
        ({"from": "2026-03-28T23:02:30+01:00"}, [2, 3, 4]),
        ({"kind": "music", "search": "BAND song-2"}, [2, 3]),
        ({"advertiser": "shop 1", "stream": "new-york"}, [4]),
    ],
)
def test_the_api_and_the_command_list_the_same_plays(site, filters, wanted):
    listed = site.get("/api/v1/plays", order="oldest", **filters)["items"]
    assert [play["id"] for play in listed] == [site.plays[number] for number in wanted]
    options = [f"--{name}={value}" for name, value in filters.items()]
    assert airtally("plays", "--data", site.config.data, "--format", "jsonl", *options).rows == listed


def test_an_offset_whose_plus_sign_was_not_encoded_still_counts(site):
    assert len(site.get("/api/v1/plays?from=2026-03-28T23:02:30+01:00")["items"]) == 3


def test_pages_hold_each_play_once_while_new_ones_arrive(own_site):
    first = own_site.get("/api/v1/plays", limit=3)
    own_site.broadcast("paris", "song-3", 1.78e9)
    second = own_site.get("/api/v1/plays", limit=3, cursor=first["next_cursor"])
    assert [play["id"] for play in first["items"] + second["items"]] == own_site.plays[::-1]
    assert second["next_cursor"] is None


@pytest.mark.parametrize(
    ("path", "status", "detail"),
    [
        ("/api/v1/plays?strem=paris", 400, "did you mean 'stream'?"),
        ("/api/v1/plays?limit=0", 400, "limit: Expected `int` >= 1"),
        ("/api/v1/plays?from=03/04/2026", 400, "is not a date"),
        ("/api/v1/plays?to=2026-03-01&to=2026-03-02", 400, "to: given twice"),
        ("/api/v1/plays?cursor=x", 400, "cursor"),
        ("/api/v1/plays/export?columns=titel", 400, "did you mean 'title'?"),
        ("/api/v1/plays/nothing", 404, "no play has the id 'nothing'"),
        ("/api/v1/nothing", 404, "nothing at this address"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(site, path, status, detail):
    answer = site.ask("GET", path)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "application/problem+json")
    assert answer.json()["status"] == status and detail in answer.json()["detail"]


def test_an_export_holds_all_that_the_filter_lets_through(site):
    text = site.get("/api/v1/plays/export", kind="spot", columns="stream,Ad-ID")
    assert text.startswith("\ufeff")
    assert list(csv.reader(io.StringIO(text[1:])))[1:] == [["paris", "SHOP0001000"], ["new-york", "SHOP0001000"]]
    lines = site.ask("GET", "/api/v1/plays/export?format=jsonl").text.splitlines()
    assert list(map(json.loads, lines)) == site.get("/api/v1/plays", order="oldest")["items"]


def test_a_play_marked_false_stays_on_record_and_can_be_brought_back(own_site):
    play = own_site.plays[0]
    assert correct(own_site, play, action="mark_false", reason="a cover").json()["status"] == "false"
    assert play not in ids(own_site) and ids(own_site, status="false") == [play]
    assert correct(own_site, play, action="mark_false", reason="again").status_code == 409
    assert correct(own_site, play, action="undo", reason="it was the original").json()["revision"] == 3
    assert play in ids(own_site)
    history = own_site.get(f"/api/v1/plays/{play}/corrections")["items"]
    assert [(entry["action"], entry["reason"], entry["undone"]) for entry in history] == [
        ("marked_false", "a cover", True),
        ("undone", "it was the original", False),
    ]
    assert own_site.get("/api/v1/events", after=0, follow="false").count("event: play.amended") == 2


def test_a_play_can_get_another_reference_but_only_a_known_one_and_with_a_reason(own_site):
    play = own_site.plays[1]
    assert correct(own_site, play, action="reassign", reference="spot-9", reason="x").status_code == 404
    assert correct(own_site, play, action="reassign", reference="spot-2").status_code == 400
    correct(own_site, play, action="reassign", reference="spot-2", reason="the other shop")
    assert own_site.get(f"/api/v1/plays/{play}")["advertiser"] == "Shop 2"


def test_a_play_heard_by_ear_is_entered_once_in_its_streams_zone(own_site):
    entry = {"stream": "new-york", "reference": "spot-2", "reason": "heard it"}
    entry |= {"start": "2026-03-28T18:30:00", "end": "2026-03-28T18:30:06"}
    answer = own_site.ask("POST", "/api/v1/plays", json=entry)
    assert answer.status_code == 201
    play = own_site.get(answer.headers["Location"])
    assert (play["start"], play["manual"], play["complete"]) == ("2026-03-28T18:30:00.000-04:00", True, True)
    assert own_site.ask("POST", "/api/v1/plays", json=entry).status_code == 409
    assert own_site.ask("POST", "/api/v1/plays", json=entry | {"start": "2026-03-28"}).status_code == 400


def test_a_correction_of_a_revision_that_has_passed_is_refused(own_site):
    play = own_site.plays[1]
    assert correct(own_site, play, action="reassign", reference="spot-2", reason="x", revision=1).status_code == 200
    assert correct(own_site, play, action="mark_false", reason="x", revision=1).status_code == 409
    assert correct(own_site, play, action="mark_false", reason="x", revision=2).status_code == 200
    assert [correct(own_site, play, action="undo", reason="x", revision=3).status_code for _ in range(2)] == [200, 409]
    assert own_site.get(f"/api/v1/plays/{play}")["reference"] == "spot-2"


def test_a_page_words_a_bad_filter_for_people(site):
    assert "No stream is named &#39;nowhere&#39;" in site.get("/plays", stream="nowhere")
    refusal = site.ask("GET", "/streams/paris?minutes=999").text
    assert "it must be a whole number &lt;= 180" in refusal and "Bad Request" not in refusal
