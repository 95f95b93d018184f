import html
import io
import re
import zipfile
from urllib.parse import unquote

import pytest

from monitor.archive import Archive
from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from tests.support.encoding import live_mp3, position_s, sweep
from tests.support.recorded import received, record


def heard(answer, tmp_path):
    """Where in the recorded sweep a clip begins, and how long it is."""
    (tmp_path / "clip").write_bytes(answer.content)
    samples = read_file(tmp_path / "clip")
    return position_s(samples[:RATE_HZ]) - 0.5, len(samples) / RATE_HZ


def test_a_plays_clip_is_its_air_and_a_player_can_seek_in_it(site, tmp_path):
    path = f"/api/v1/plays/{site.plays[1]}/clip"
    answer = site.ask("GET", path)
    assert answer.headers["Content-Type"] == "audio/mpeg"
    assert heard(answer, tmp_path) == pytest.approx((5, 10), abs=0.25)
    assert heard(site.ask("GET", f"{path}?margin=2"), tmp_path) == pytest.approx((3, 14), abs=0.25)
    resuming = {"Range": "bytes=1000-", "If-Range": answer.headers["Last-Modified"]}
    rest = site.ask("GET", path, {"Authorization": f"Bearer {site.token}", **resuming})
    assert (rest.status_code, rest.content) == (206, answer.content[1000:])


def test_a_stretch_is_in_the_streams_zone(site, tmp_path):
    answer = site.ask("GET", "/api/v1/streams/paris/clip?from=2026-03-28T23:01:57&to=2026-03-28T23:02:01")
    assert heard(answer, tmp_path) == pytest.approx((2, 4), abs=0.25)


@pytest.mark.parametrize(
    ("stretch", "status", "detail"),
    [
        ("from=2026-03-28T12:00&to=2026-03-28T12:05", 404, "not held"),
        ("from=2026-03-28T12:00&to=2026-03-28T23:05", 400, "within 3 hours"),
        ("from=2026-03-29T02:30&to=2026-03-29T03:30", 400, "the clocks change"),
    ],
)
def test_a_clip_that_cannot_be_had_says_why(site, stretch, status, detail):
    answer = site.ask("GET", f"/api/v1/streams/paris/clip?{stretch}")
    assert answer.status_code == status and detail in answer.json()["detail"]


def test_a_bundle_holds_the_clips_that_are_held(site):
    answer = site.ask("GET", "/api/v1/reports/proof/bundle?advertiser=Shop 1")
    names = zipfile.ZipFile(io.BytesIO(answer.content)).namelist()
    assert {"index.html", "SHA256SUMS"} < set(names)
    assert [site.plays[1] in name for name in names if name.endswith(".mp3")] == [True]
    assert site.ask("GET", "/api/v1/reports/proof/bundle").status_code == 400


def test_a_clip_of_air_that_is_only_partly_held_has_its_true_times(site):
    answer = site.ask("GET", "/api/v1/streams/paris/clip?from=2026-03-28T23:01:00&to=2026-03-28T23:06:00")
    assert answer.headers["Content-Disposition"] == 'inline; filename="paris_2026-03-28T230155.mp3"'
    fixed = answer.headers["Content-Location"]
    assert re.search(r"from=2026-03-28T23:01:55.*to=2026-03-28T23:02:15", unquote(fixed))
    page = site.get("/streams/paris", listen="2026-03-28T23:01:00")
    assert f'src="{html.escape(fixed)}"' in page and "the clip begins 55 s later" in page


def test_the_file_that_a_page_plays_stays_the_same_while_more_air_is_recorded(own_site):
    asked = "/api/v1/streams/paris/clip?from=2026-03-28T23:02:00&to=2026-03-28T23:07:00"
    fixed = own_site.ask("HEAD", asked).headers["Content-Location"]
    before = own_site.ask("HEAD", fixed).headers
    end = Archive(own_site.config.data).spans("paris")[-1].end
    record(own_site.config.data, received(live_mp3(sweep(3)), end), "paris")
    assert own_site.ask("HEAD", fixed).headers["ETag"] == before["ETag"]
    assert int(own_site.ask("HEAD", asked).headers["Content-Length"]) > int(before["Content-Length"])
