import re
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec.structs import replace as changed
from prometheus_client.parser import text_string_to_metric_families

from monitor.base.secrets import Secret, Url
from monitor.config.webhooks import WebhookConfig
from monitor.runtime.status import NodeStatus, WorkerStatus
from tests.support.programs import require

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def scrape(own_site):
    hook = WebhookConfig(url=Url("http://127.0.0.1/hook?key=hidden"), secret=Secret("whsec_AAAA"))
    own_site.config = changed(own_site.config, webhooks=(hook,))
    own_site.journal.outbox.set_webhooks([hook.name])
    own_site.broadcast("paris", "song-3", time.time() - 100)
    own_site.journal.outbox.collect(hook.name, lambda event: True)
    down = {"state": "down", "level_db": None, "lag_s": None, "reconnections": 3}
    own_site.statuses["new-york"] = replace(own_site.statuses["new-york"], **down)
    own_site.worker_statuses = [WorkerStatus("worker-1", 2, 0.25)]
    own_site.node_statuses = [NodeStatus('attic "2"', False, time.time() - 90, 0, 100, 0, True)]
    return own_site.get("/metrics")


def test_metrics_tell_of_streams_outbox_workers_and_nodes(scrape, own_site):
    families = text_string_to_metric_families(scrape)
    values = {(s.name.removeprefix("airtally_"), *s.labels.values()): s.value for f in families for s in f.samples}
    hook = own_site.config.webhooks[0].name
    assert values.items() >= {
        (("stream_up", "paris"), 1),
        (("stream_up", "new-york"), 0),
        (("stream_lag_seconds", "paris"), 0.5),
        (("stream_level_dbfs", "paris"), -18),
        (("stream_plays_total", "paris"), 4),
        (("stream_reconnections_total", "new-york"), 3),
        (("outbox_depth", hook), 2),
        (("worker_load", "worker-1"), 0.25),
        (("node_up", 'attic "2"'), 0),
        (("references",), 5),
    }
    assert values["outbox_age_seconds", hook] > 0
    assert values["archive_held_hours", "paris"] == pytest.approx(20 / 3600, rel=0.05)
    assert ("stream_level_dbfs", "new-york") not in values


def test_the_manual_and_the_alert_rules_name_the_metrics_that_exist(scrape):
    served = set(re.findall(r"# TYPE (\w+)", scrape))
    assert set(re.findall(r"airtally_\w+", (DOCS / "metrics.md").read_text())) == served
    assert set(re.findall(r"airtally_\w+", (DOCS / "alerts.yml").read_text())) <= served


def test_prometheus_accepts_the_alert_rules():
    assert subprocess.run([require("promtool"), "check", "rules", DOCS / "alerts.yml"]).returncode == 0


def test_the_health_check_fails_with_the_daemons_troubles(own_site):
    assert own_site.ask("HEAD", "/healthz", {}).status_code == 200
    own_site.trouble = [f"the disk of {own_site.config.data} is full"]
    answer = own_site.ask("GET", "/healthz", {})
    assert (answer.status_code, answer.json()["detail"]) == (503, "the disk of <data> is full")
    assert "airtally_healthy 0" in own_site.get("/metrics")
