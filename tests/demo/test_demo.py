import os
import signal
import subprocess

import requests

from tests.support.cli import COMMAND, airtally


def test_the_demo_prints_webhooks_and_a_link_that_signs_in_and_leaves_nothing(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "PATH": ""}
    with (
        subprocess.Popen([*COMMAND, "demo"], stdout=subprocess.PIPE, text=True, cwd=tmp_path, env=environment) as demo,
        requests.Session() as browser,
    ):
        try:
            link = demo.stdout.readline().removeprefix("Dashboard: ").strip()
            heard = next(line.split()[1:4] for line in demo.stdout if "city-fm" in line)
            browser.trust_env = False
            page = browser.get(link, timeout=60)
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate(timeout=100)
    assert heard == ["play.started", "city-fm", "bakery-10"]
    assert page.status_code == 200 and "night-owl" in page.text
    assert demo.returncode == 0
    assert not list(tmp_path.iterdir())


def test_a_length_that_makes_no_sense_is_refused():
    assert airtally("demo", "--seconds", "0").status == 2
