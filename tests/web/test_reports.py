import json

import pytest
from aiohttp.multipart import content_disposition_filename, parse_content_disposition

from monitor.reports import KINDS
from tests.support.cli import airtally

SCHEDULE = (
    "Station;Ad-ID;Date;Window\nparis;SHOP0001000;2026-03-28;23:00-23:15\nparis;SHOP0002000;2026-03-28;23:00-23:15\n"
)
DAY = {"from": "2026-03-28", "to": "2026-03-28"}


def test_every_kind_is_listed(site):
    assert tuple(item["kind"] for item in site.get("/api/v1/reports")["items"]) == KINDS


@pytest.mark.parametrize("kind", ["airplay", "proof", "cue-sheet", "uptime"])
def test_the_api_and_the_command_give_the_same_report(site, kind):
    command = ["report", kind, "--data", site.config.data, "--from", DAY["from"], "--to", DAY["to"]]
    printed = airtally(*command, "--format", "jsonl")
    report = site.get(f"/api/v1/reports/{kind}", **DAY)
    assert report["items"] == printed.rows != []
    assert report["statement"] == printed.stderr.splitlines()
    assert (
        list(map(json.loads, site.get(f"/api/v1/reports/{kind}", format="jsonl", **DAY).splitlines())) == printed.rows
    )
    assert site.get(f"/api/v1/reports/{kind}", format="table", **DAY) == airtally(*command).stdout


def test_an_empty_report_is_still_a_document(site):
    assert site.get("/api/v1/reports/airplay", to="2020-01-01")["items"] == []


def test_a_schedule_is_reconciled_and_a_bad_one_is_named(site):
    answer = site.ask("POST", "/api/v1/reports/reconcile", files={"file": ("orders.csv", SCHEDULE)})
    assert [row["result"] for row in answer.json()["items"]] == ["as_ordered", "missed"]
    bad = site.ask("POST", "/api/v1/reports/reconcile?filename=march.csv", data=SCHEDULE.replace("2026-03-28", "soon"))
    assert bad.status_code == 422 and bad.json()["detail"].startswith("march.csv: line 2")
    assert site.ask("GET", "/api/v1/reports/reconcile").status_code == 405


def test_a_download_is_named_for_whom_and_when_it_is_about(site):
    filters = {"advertiser": 'Café "Müller"/Nord', "stream": "paris", "format": "csv", **DAY}
    answer = site.ask("GET", "/api/v1/reports/proof", params=filters)
    _, parameters = parse_content_disposition(answer.headers["Content-Disposition"])
    assert content_disposition_filename(parameters) == "proof_Café-Müller-Nord_paris_2026-03-28.csv"


@pytest.mark.parametrize("address", ["/reports/uptime/preview?", "/api/v1/reports/uptime?format=html&"])
def test_uptime_is_shown_in_words_and_units(site, address):
    assert ">5 min</td>" in site.get(f"{address}stream=paris&from=2026-03-28T23:00&to=2026-03-29T00:00")
    details = site.get(f"{address}detail=true", **DAY)
    assert "<td>dead air</td>" in details.lower() and "dead_air" not in details


def test_a_schedules_encoding_can_be_given_and_the_air_of_its_missed_orders_held(site):
    def send(path, **fields):
        schedule = f"Décembre\n{SCHEDULE}".encode("mac-roman")
        return site.ask(
            "POST", path, files={"file": ("orders.csv", schedule)}, data={"encoding": "mac-roman", **fields}
        )

    preview = send("/reports/reconcile/preview").text
    assert "The text was read as mac-roman." in preview and "Hold 1 window" in preview
    assert send("/api/v1/reports/reconcile/hold").json() == {"holds": 1}
    assert "The air of the missed orders is on hold." in send("/reports/reconcile/preview").text
    site.journal.holds.release([hold.number for hold in site.journal.holds.in_force()], "test")
    assert send("/api/v1/reports/reconcile", encoding="klingon").status_code == 400
