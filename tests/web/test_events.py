import json
import time
from itertools import islice

from tests.support.site import Site


def follow(site, query="", **headers):
    return site.ask("GET", f"/api/v1/events{query}", {"Authorization": f"Bearer {site.token}", **headers}, stream=True)


def blocks(answer):
    block = {}
    for line in answer.iter_lines(chunk_size=None, decode_unicode=True):
        if line:
            block.update([line.split(": ", 1)])
        elif block:
            yield block
            block = {}


def test_the_feed_begins_now_and_resumes_without_loss(own_site):
    with follow(own_site) as answer:
        feed = blocks(answer)
        assert next(feed).keys() == {"id"}
        first = own_site.broadcast("paris", "song-3", time.time() - 100)
        started = next(feed)
    assert (started["event"], json.loads(started["data"])["data"]["id"]) == ("play.started", first)

    second = own_site.broadcast("paris", "spot-2", time.time() - 50)
    with follow(own_site, "?after=0", **{"Last-Event-ID": started["id"]}) as answer:
        missed = [json.loads(block["data"]) for block in islice(blocks(answer), 1, 4)]
    assert [(event["type"], event["data"]["id"]) for event in missed] == [
        ("play.ended", first),
        ("play.started", second),
        ("play.ended", second),
    ]


def test_the_feed_can_be_filtered(site):
    with follow(site, "?after=0&follow=false&stream=paris&type=play.ended&type=stream.down") as answer:
        assert [block["event"] for block in blocks(answer) if "data" in block] == ["stream.down", *["play.ended"] * 3]


def test_an_id_from_another_journal_does_not_silence_the_feed(own_site):
    with follow(own_site, **{"Last-Event-ID": "99999"}) as answer:
        feed = blocks(answer)
        next(feed)
        own_site.broadcast("paris", "song-3", time.time() - 100)
        assert next(feed)["event"] == "play.started"


def test_a_stopping_server_ends_the_feed_in_good_order(tmp_path):
    with Site(tmp_path, {}) as site:
        answer = follow(site)
    assert list(blocks(answer)) == [{"id": "0"}]
