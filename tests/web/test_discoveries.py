import pytest

from tests.support.catalogue import write_wav
from tests.support.site import Site


@pytest.fixture
def site(discovered, tmp_path):
    with Site(discovered.copy(tmp_path / "data"), {"one": "UTC", "two": "UTC"}) as site:
        yield site


def test_discoveries_come_in_pages_and_only_an_operator_decides(site):
    first = site.get("/api/v1/discoveries", limit=1)
    second = site.get("/api/v1/discoveries", limit=1, cursor=first["next_cursor"])
    assert [page["items"][0]["count"] for page in (first, second)] == [3, 2] and second["next_cursor"] is None
    address = f"/api/v1/discoveries/{first['items'][0]['id']}"
    assert site.ask("POST", f"{address}/dismiss", site.add_token("viewer")).status_code == 403
    assert site.ask("POST", "/api/v1/discoveries/none/dismiss").status_code == 404
    assert site.ask("POST", f"{address}/dismiss").status_code == 204
    assert site.get("/api/v1/discoveries")["items"] == second["items"]


def test_a_file_and_a_stretch_of_air_find_the_same_airings(site, discovered, tmp_path):
    clip = write_wav(tmp_path / "clip.wav", discovered.audio["often"]).read_bytes()
    by_file = site.ask("POST", "/api/v1/find", data=clip).json()["items"]
    by_stretch = site.get("/api/v1/find", clip_stream="one", clip_from=by_file[0]["start"], clip_seconds=8)["items"]
    assert [each["stream"] for each in by_file] == [each["stream"] for each in by_stretch] == ["one", "one", "two"]
    unheld = {"clip_stream": "one", "clip_from": "2020-01-01T00:00", "clip_seconds": 8}
    assert site.ask("GET", "/api/v1/find", params=unheld).status_code == 404
