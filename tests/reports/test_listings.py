import csv
import hashlib
import re
import zipfile
from dataclasses import replace
from datetime import datetime

import pytest

from monitor.archive import Archive
from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.ledger import Ledger, Run
from tests.support.encoding import live_mp3
from tests.support.journal import OTHER_VERSION, SONG, SPOT, air, monitor, sighting
from tests.support.recorded import edges_s, received, record

NOON = datetime.fromisoformat("2026-03-02T12:00+01:00").timestamp()
HOSTILE = replace(SPOT, metadata={**SPOT.metadata, "title": "=<script>alert(1)</script>"})


@pytest.fixture
def hour(site):
    journal = site.journal
    journal.streams.declare("radio", "Europe/Paris")
    monitor(journal, "radio", NOON, NOON + 3600, [(NOON + 3000, NOON + 3060, "reset")])
    air(journal, "radio", replace(SONG, id="later"), NOON + 1000, 45)
    air(journal, "radio", SONG, NOON + 100)
    air(journal, "radio", SONG, NOON + 400, 8)
    air(journal, "radio", SONG, NOON + 10, 30, within="spot-a")
    air(journal, "radio", HOSTILE, NOON + 10)
    air(journal, "radio", OTHER_VERSION, NOON + 2000, 12)
    air(journal, "radio", replace(SPOT, id="rival", metadata={"advertiser": "Acme Rivals"}), NOON + 2500)
    return site


def test_the_cue_sheet_lists_the_music_that_counts_in_order(hour):
    outcome = hour.report("cue-sheet", "--from", "2026-03-02T12:00", "--to", "2026-03-02T13:00")
    assert [(row["reference"], row["start"][11:19], row["seconds"], row["isrc"]) for row in outcome.rows] == [
        ("song", "12:01:40", 200, "ZZAAA2600001"),
        ("later", "12:16:40", 45, "ZZAAA2600001"),
    ]
    assert "music within a spot, 1 play (30 s); music under 30 s, 1 play (8 s)" in outcome.stderr
    assert "Not monitored: 1 min of 1 h" in outcome.stderr
    assert len(hour.report("cue-sheet", "--min-seconds", "5").rows) == 3


def test_proof_lists_each_airing_of_one_advertiser(hour):
    outcome = hour.report("proof", "--advertiser", "ACME", "--to", "2026-03-02T13:00")
    names = ("ad_id", "seconds", "complete", "category", "clip", "unmonitored_seconds")
    assert [tuple(row[name] for name in names) for row in outcome.rows] == [
        ("ACME1", 30, True, "counted", False, 60),
        ("ACME2", 12, False, "cut_short", False, 60),
    ]
    assert "Counted: 1 final play (30 s)." in outcome.stderr


def test_each_airing_has_the_clip_and_the_outages_of_its_own_stream_and_day(site):
    hours = [0, 0.1, 5.99, 6.01, 11.99, 12.01, 30, 30.1]
    for stream in "radio", "other":
        site.journal.streams.declare(stream, "Europe/Paris")
        outages = [(NOON + 20 * 3600, NOON + 20 * 3600 + 60, "reset")] if stream == "radio" else []
        monitor(site.journal, stream, NOON, NOON + 36 * 3600, outages)
        for hour in hours:
            air(site.journal, stream, SPOT, NOON + hour * 3600)
    mp3 = live_mp3(synth.song(7, 10))
    for at in -5, 360 + 31, 6.01 * 3600 + 25, 12.01 * 3600 - 11, 30 * 3600 + 10:
        record(site.data, received(mp3, NOON + at))

    rows, archive = site.report("proof").rows, Archive(site.data)
    starts = [datetime.fromisoformat(row["start"]).timestamp() for row in rows]
    held = [archive.holds(row["stream"], start, start + 30) for row, start in zip(rows, starts, strict=True)]
    assert ([row["clip"] for row in rows], sum(held)) == (held, 3)
    assert [row["unmonitored_seconds"] for row in rows if row["stream"] == "radio"] == [0] * 5 + [60] * 3
    assert not any(row["unmonitored_seconds"] for row in rows if row["stream"] == "other")


def test_the_page_words_each_kind_of_cell(hour):
    columns = "stream,start,seconds,coverage,category,clip,complete,isrc,revision"
    page = hour.report("proof", "--reference", "spot-b", "--columns", columns, format="html").stdout
    assert re.findall(r"<td(.*?)</td>", page) == [
        ' class="name">radio',
        '><time datetime="2026-03-02T12:33:20.000+01:00">2026-03-02 12:33:20 <small>+01:00</small></time>',
        ">12.0",
        ">40%",
        ' class="verdict cut_short">cut short',
        *(">", ">false", ">", ">1"),
    ]


def test_titles_stay_text_on_the_page_and_in_a_spreadsheet(hour):
    page = hour.report("proof", format="html").stdout
    assert ("<script>" in page, "=&lt;script&gt;" in page) == (False, True)
    assert next(csv.DictReader(hour.report("proof", format="csv").stdout.splitlines()))["title"].startswith("'=")


@pytest.mark.parametrize("name", ["proof", "proof.zip"])
def test_a_bundle_holds_the_page_its_clips_and_their_checksums(hour, name):
    audio = synth.song(7, 50)
    record(hour.data, received(live_mp3(audio), NOON))
    assert [row["clip"] for row in hour.report("proof", "--advertiser", "acme").rows] == [True, False]
    options = ("--advertiser", "acme", "--columns", "start,title", "--bundle", hour.data / "out" / name)
    assert "Clips: 1 of 2 airings." in hour.report("proof", *options).stdout
    assert [path.name for path in (hour.data / "out").iterdir()] == [name]
    folder = hour.data / "out" / "proof"
    if name.endswith(".zip"):
        zipfile.ZipFile(hour.data / "out" / name).extractall(folder)

    sums = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    (clip,) = re.findall(r'href="(.*?)"', (folder / "index.html").read_text("utf-8"))
    assert sums == {
        file: hashlib.sha256((folder / file).read_bytes()).hexdigest() for file in (clip, "index.html", "proof.csv")
    }
    assert edges_s(folder / clip, audio[10 * RATE_HZ : 40 * RATE_HZ]) == pytest.approx((0, 0), abs=0.5)
    rows = list(csv.DictReader((folder / "proof.csv").read_text("utf-8-sig").splitlines()))
    assert [(list(row), row["clip"]) for row in rows] == [(["start", "title", "clip"], path) for path in (clip, "")]
    again = hour.report("proof", *options)
    assert (again.status, "already exists" in again.stderr) == (1, True)


def test_a_play_that_is_not_final_yet_is_mentioned_but_not_counted(hour):
    Ledger(hour.journal).observe(Run("live", "radio", NOON), [sighting(SONG, NOON + 3400, state="started")])
    outcome = hour.report("cue-sheet")
    assert (len(outcome.rows), "Not counted: 1 play not yet final" in outcome.stderr) == (2, True)


def test_what_was_typed_or_interrupted_or_is_only_partly_held_is_marked(hour):
    journal = hour.journal
    for reference, start, seconds, change in (
        (SPOT, 2600, None, {"manual": True}),
        (SPOT, 2988, 12, {"interrupted": True}),
        (SONG, 2700, None, {"manual": True}),
        (SONG, 3060, 100, {"interrupted": True}),
    ):
        journal.plays.save(replace(air(journal, "radio", reference, NOON + start, seconds), **change))
    record(hour.data, received(live_mp3(synth.song(7, 20)), NOON))
    proof = hour.report("proof", "--advertiser", "acme")
    assert [(row["category"], row["remarks"]) for row in proof.rows[1:]] == [
        ("cut_short", None),
        ("counted", "entered by ear"),
        ("interrupted", "interrupted by an outage of the monitoring"),
    ]
    assert proof.rows[0]["clip_seconds"] == pytest.approx(10, abs=0.3)
    assert "spots cut short, 1 play (12 s)" in proof.stderr
    page = hour.report("proof", "--advertiser", "acme", format="html").stdout
    assert ("the clip holds only 10" in page, "entered by ear" in page, page.count(">100%")) == (True, True, 1)
    cues = hour.report("cue-sheet", format="html").stdout
    assert ("entered by ear" in cues, "interrupted by an outage" in cues) == (True, True)


def test_a_bundle_is_refused_if_two_advertisers_share_its_campaign(hour):
    rival = replace(SPOT, id="rival-spring", metadata={"advertiser": "Zenith", "campaign": "Spring"})
    air(hour.journal, "radio", rival, NOON + 2700)
    outcome = hour.report("proof", "--campaign", "Spring", "--bundle", hour.data / "proof.zip")
    assert (outcome.status, "'Acme' and 'Zenith'" in outcome.stderr) == (2, True)
    assert not (hour.data / "proof.zip").exists()
