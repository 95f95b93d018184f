import csv
import subprocess
from dataclasses import replace
from datetime import datetime

import pytest

from monitor.ledger import Corrections
from store.journal import Journal
from tests.support.cli import COMMAND, airtally
from tests.support.journal import SONG, SPOT, air


@pytest.fixture
def data(tmp_path):
    with Journal(tmp_path) as journal:
        journal.streams.declare("radio", "Asia/Tokyo")
        song = replace(SONG, metadata={**SONG.metadata, "title": "=Já", "Cart No": "7"})
        for reference, at in (song, "01T23:59:30"), (SPOT, "02T00:10:00"), (SPOT, "02T09:00:00"):
            last = air(journal, "radio", reference, datetime.fromisoformat(f"2026-03-{at}+09:00").timestamp())
        Corrections(journal).mark_false(last.id, "a test")
    return tmp_path


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["song", "spot-a"]),
        (["--to", "2026-03-01"], ["song"]),
        (["--to", "2026-03-01", "--day-start", "5"], ["song", "spot-a"]),
        (["--from", "2026-03-02"], ["spot-a"]),
        (["--from", "2026-03", "--to", "2026-03"], ["song", "spot-a"]),
        (["--to", "2026-02"], []),
        (["--from", "2026-03-01T15:00:00Z", "--status", "all"], ["spot-a", "spot-a"]),
        (["--reference", "song", "--stream", "radio"], ["song"]),
        (["--search", "ja"], ["song"]),
        (["--search", "ja", "--search", "acme sale"], ["song", "spot-a"]),
        (["--advertiser", "acme", "--advertiser", "Zenith"], ["spot-a"]),
        (["--kind", "music", "--kind", "spot"], ["song", "spot-a"]),
        (["--status", "false", "--status", "final"], ["song", "spot-a", "spot-a"]),
        (["--reference", "\udcff"], []),
    ],
)
def test_filters(data, options, expected):
    assert [
        row["reference"] for row in airtally("plays", "--data", data, "--format", "jsonl", *options).rows
    ] == expected


def test_columns_come_from_all_the_metadata(data):
    rows = airtally("plays", "--data", data, "--format", "jsonl", "--columns", "Ad-ID, cart no,seconds").rows
    assert rows == [{"ad_id": None, "Cart No": "7", "seconds": 200}, {"ad_id": "ACME1", "Cart No": None, "seconds": 30}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", "01/03/2026"], "is not a date or time"),
        (["--from", "2026-13"], "is not a date or time"),
        (["--to", "9999-12-31"], "between the years"),
        (["--from", "2026-03-02", "--to", "2026-03-01"], "must come before"),
        (["--day-start", "25"], "not a time of day"),
        (["--columns", "titel"], "did you mean 'title'"),
    ],
)
def test_wrong_usage_is_one_line(data, options, message):
    outcome = airtally("plays", "--data", data, *options)
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert message in outcome.stderr


def test_a_second_start_is_refused(data):
    outcome = airtally("plays", "--data", data, "--from", "2026-03-01", "--from", "2026-03-02")
    assert (outcome.status, "--from is given twice" in outcome.stderr) == (2, True)


def test_finding_nothing_is_done_but_a_strange_stream_is_noted(data):
    assert airtally("plays", "--data", data / "none").status == 0
    outcome = airtally("plays", "--data", data, "--stream", "raido")
    assert (outcome.status, outcome.stdout) == (0, "")
    assert "no stream named 'raido'" in outcome.stderr


def test_a_saved_export_opens_in_a_spreadsheet(data):
    with (data / "plays.csv").open("wb") as file:
        subprocess.run([*COMMAND, "plays", "--data", data, "--format", "csv"], stdout=file, check=True)
    text = (data / "plays.csv").read_text("utf-8")
    assert text.startswith("\ufeffid,")
    assert next(csv.DictReader(text.splitlines()))["title"] == "'=Já"
