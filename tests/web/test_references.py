import tempfile

import numpy as np
import pytest

from monitor.config.http import Http
from monitor.demo import synth
from tests.support.catalogue import write_wav
from tests.support.site import Site

REFERENCES = "/api/v1/references"


def wav(tmp_path, samples):
    return write_wav(tmp_path / "audio.wav", samples).read_bytes()


def test_references_come_in_pages_and_can_be_searched(site, catalogue):
    first = site.get(REFERENCES, limit=3)
    second = site.get(REFERENCES, limit=2, cursor=first["next_cursor"])
    assert [item["id"] for item in first["items"] + second["items"]] == sorted(catalogue.audio)
    assert (first["total"], second["next_cursor"]) == (5, None)
    assert [item["id"] for item in site.get(REFERENCES, search="shop 2", kind="spot")["items"]] == ["spot-2"]


def test_a_reference_is_uploaded_identified_edited_and_removed(own_site, catalogue, tmp_path, monkeypatch):
    (uploads := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(uploads))
    song, address = synth.song(100, 12), f"{REFERENCES}/new%2Fcaf%C3%A9%20%7B1%7D"
    form = {"files": {"file": ("C:\\music\\first.wav", wav(tmp_path, song))}}

    answer = own_site.ask("POST", REFERENCES, data={"id": "new/café {1}", "title": "First"}, **form)
    assert (answer.status_code, answer.headers["Location"], answer.json()["duration"]) == (201, address, 12)
    assert own_site.get(f"{REFERENCES}/new/café {{1}}")["metadata"] == {"title": "First"}
    assert own_site.ask("GET", f"{address}/audio").content.startswith(b"fLaC")
    assert own_site.ask("POST", REFERENCES, params={"id": "new/café {1}"}, **form).status_code == 200
    taken = own_site.ask("POST", REFERENCES, params={"id": "song-1"}, **form)
    assert taken.status_code == 409 and "first.wav" in taken.json()["detail"]

    clip = wav(tmp_path, np.concatenate([synth.voice(100, 3), song, catalogue.audio["spot-1"]]))
    found = own_site.ask("POST", "/api/v1/identify", data=clip).json()["items"]
    assert [play["reference"] for play in found] == ["new/café {1}", "spot-1"]
    assert [play["start"] for play in found] == pytest.approx([3, 15], abs=1)
    assert len(own_site.get("/api/v1/plays")["items"]) == 5

    for path in REFERENCES, "/api/v1/identify":
        refusal = own_site.ask("POST", f"{path}?filename=notes.txt", data=b"no audio here")
        assert refusal.status_code == 422 and refusal.json()["detail"].startswith("notes.txt: ")

    edit = {"kind": "spot", "metadata": {"title": None, "Agency": "Own"}}
    assert own_site.ask("PATCH", address, json=edit).status_code == 200
    assert own_site.get(address) == {
        "id": "new/café {1}",
        "kind": "spot",
        "duration": 12,
        "metadata": {"Agency": "Own"},
    }

    assert own_site.ask("DELETE", f"{REFERENCES}/song-1").status_code == 204
    assert own_site.ask("DELETE", f"{REFERENCES}/song-1").status_code == 404
    assert "Song 1" in own_site.get(f"/plays/{own_site.plays[0]}")
    assert not list(uploads.glob("airtally-*"))


def test_a_catalogue_that_cannot_be_written_is_not_blamed_on_the_request(own_site, tmp_path):
    index = own_site.config.data / "index"
    (index / "references.mdb").rename(index / "gone")
    (index / "references.mdb").write_bytes(b"damaged" * 4096)
    answer = own_site.ask("POST", f"{REFERENCES}?id=new", data=wav(tmp_path, synth.song(100, 6)))
    assert answer.status_code == 503 and "cannot be used" in answer.json()["detail"]


def test_an_upload_past_the_limit_is_refused_however_it_is_sent(tmp_path):
    with Site(tmp_path, {}, http=Http(listen="127.0.0.1:0", max_upload_mb=1)) as site:
        large = bytes(1_100_000)
        for body in {"data": large}, {"data": iter([large])}, {"files": {"file": large}}:
            answer = site.ask("POST", f"{REFERENCES}?id=large", **body)
            assert answer.status_code == 413 and "limit of 1 MB" in answer.json()["detail"]
        assert site.get(REFERENCES)["total"] == 0


@pytest.mark.parametrize(
    ("request_", "detail"),
    [
        ({"data": b""}, "missing or empty"),
        ({"data": b"RIFF"}, "needs a name"),
        ({"files": [("file", b"a"), ("file", b"b")]}, "one file a request"),
        ({"files": {"file": b"a"}, "data": {"titel": "x"}}, "did you mean 'title'?"),
    ],
)
def test_a_malformed_upload_is_told_what_is_wrong(site, request_, detail):
    answer = site.ask("POST", REFERENCES, **request_)
    assert answer.status_code == 400 and detail in answer.json()["detail"]


def test_an_advertiser_makes_a_spot_only_when_it_is_new_and_no_kind_is_given(own_site):
    def kind_after(**edit):
        return own_site.ask("PATCH", f"{REFERENCES}/song-1", json=edit).json()["kind"]

    assert kind_after(kind="music", metadata={"advertiser": "Shop"}) == "music"
    assert kind_after(metadata={"advertiser": "Shop", "title": "Jingle"}) == "music"
    assert kind_after(metadata={"advertiser": "Another shop"}) == "spot"


def test_suggestions_come_from_the_catalogue_and_from_past_plays(own_site):
    def suggested(field, search):
        return [item["value"] for item in own_site.get("/api/v1/suggestions", field=field, search=search)["items"]]

    own_site.catalogue.remove("spot-1")
    assert suggested("advertiser", "SHÖP") == ["Shop 1", "Shop 2"]
    assert suggested("reference", "band song-2") == ["song-2"]
