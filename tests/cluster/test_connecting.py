"""What a user who sets up a cluster can get wrong."""

import asyncio
import contextlib
import http.client
import os
import socket
import subprocess
import sys

import pytest

from monitor.base.secrets import Url
from monitor.cluster.link import Link, until
from monitor.config.cluster import ClusterConfig
from store.errors import AirtallyError
from tests.support.cli import COMMAND, airtally, airtally_process
from tests.support.daemon import Daemon
from tests.support.icecast import free_port
from tests.support.nats import Nats

PASSWORD = "hunter2 /@"
QUOTED = "hunter2%20%2F%40"


def check(folder, **settings):
    return Daemon(folder, **settings).command("check", "--no-streams")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "name a NATS server"),
        (["--server", "localhost"], "--server: not a URL"),
        (["--server", "http://me:hunter2@127.0.0.1"], "is no NATS address"),
        (["--server", "nats://127.0.0.1:1", "--capacity", "0"], "--capacity"),
    ],
)
def test_wrong_options_are_one_line(tmp_path, options, message):
    outcome = airtally("node", "--data", tmp_path, *options)
    assert (outcome.status, outcome.stderr.count("\n")) == (2, 1)
    assert message in outcome.stderr
    assert "hunter2" not in outcome.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster": {}}, "needs servers"),
        ({"cluster": {"servers": ["nats://127.0.0.1:1"], "password": "x"}}, "username goes with"),
        ({"cluster": {"servers": ["nats://127.0.0.1:1"], "ca_file": "none.pem"}}, "none.pem: No such file"),
        ({"cluster": {"servers": ["nats://127.0.0.1:1"], "ca_file": "config.toml"}}, "not PEM"),
        ({"cluster": {"servers": ["nats://127.0.0.1:1"]}, "stream": [{"name": "fm", "device": "hw:1"}]}, "which node"),
    ],
)
def test_a_wrong_section_is_one_line(tmp_path, settings, message):
    for command in "check", "run":
        outcome = Daemon(tmp_path, **settings).command(command)
        assert (outcome.status, outcome.stderr.count("\n")) == (2, 1)
        assert message in outcome.stderr


def test_one_machine_never_imports_nats_and_a_cluster_says_that_it_is_missing(tmp_path):
    script = """
import importlib, sys
sys.modules["nats"] = None
from monitor.cli.main import main
for name in "run", "node", "check", "clip", "rescan", "report":
    importlib.import_module(f"monitor.cli.{name}")
statuses = []
for words in ["check", "--data", "."], ["node", "--server", "nats://127.0.0.1:1"], ["run", "--config", "hub.toml"]:
    sys.argv = ["airtally", *words]
    statuses.append(main())
assert statuses == [0, 2, 2], statuses
"""
    (tmp_path / "hub.toml").write_text('[cluster]\nservers = ["nats://127.0.0.1:1"]')
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (
        done.stderr.splitlines() == ["airtally: a cluster needs the NATS client: pip install 'airtally[cluster]'"] * 2
    )


def test_passwords_are_sent_but_never_shown(tmp_path):
    with Nats(tmp_path / "nats", settings=f'authorization {{ user: me, password: "{PASSWORD}" }}') as nats:
        url = nats.urls[0].replace("//", f"//me:{QUOTED}@")
        assert check(tmp_path, cluster={"servers": [url], "lease_s": 3}).status == 0
        refused = airtally_process("node", "--data", tmp_path, "--server", url.replace("me:", "you:"))
    assert refused.status == 1
    assert "Authorization Violation" in refused.stderr.splitlines()[-1]
    assert "hunter2" not in refused.stderr
    assert "Traceback" not in refused.stderr


async def connect(nats, scheme="nats", **settings):
    config = ClusterConfig(servers=(Url(nats.urls[0].replace("nats", scheme)),), **settings)
    async with Link(config, "test").connection() as client:
        await client.flush()
        return client.is_connected


async def test_a_token_goes_in_the_address(tmp_path):
    with Nats(tmp_path, settings="authorization { token: sesame }") as nats:
        nats.urls[0] = nats.urls[0].replace("//", "//sesame@")
        assert await connect(nats)


async def test_certificates_are_checked_both_ways(tmp_path, certificate):
    files = f'cert_file: "{certificate}", key_file: "{certificate}", ca_file: "{certificate}"'
    with Nats(tmp_path, settings=f"tls {{ {files}, verify: true, timeout: 30 }}") as nats:
        assert await connect(nats, ca_file=certificate, cert_file=certificate)
        with pytest.raises(AirtallyError, match="certificate is not trusted"):
            await connect(nats, cert_file=certificate)
        with pytest.raises(AirtallyError, match="cannot connect"):
            await connect(nats, ca_file=certificate)


async def test_a_server_that_does_not_encrypt_is_refused_where_tls_is_wanted(nats):
    with pytest.raises(AirtallyError, match="secure connection not available"):
        await connect(nats, "tls")


def test_check_names_a_server_that_is_not_there_and_a_node_that_is_not_running(tmp_path, nats):
    port = free_port()
    assert f"127.0.0.1:{port}" in check(tmp_path, cluster={"servers": [f"nats://127.0.0.1:{port}"]}).stderr
    tied = [{"name": "fm", "device": "hw:1", "node": "studio"}]
    outcome = Daemon(tmp_path, cluster={"servers": nats.urls, "lease_s": 3}, stream=tied).command("check")
    assert (outcome.status, outcome.stderr) == (1, "airtally: cluster fm: its node 'studio' is not running\n")


async def test_one_address_is_enough_to_outlive_its_server(tmp_path):
    clients = []

    async def session(client):
        clients.append(client)
        await asyncio.Event().wait()

    with Nats(tmp_path, 2, advertise=True) as nats:
        keeping = asyncio.create_task(Link(ClusterConfig(servers=(Url(nats.urls[0]),)), "test").keep(session))
        await until(lambda: clients and clients[-1].discovered_servers, 120)
        nats.kill(0)
        await until(lambda: clients[-1].is_connected and clients[-1].connected_url.port == nats.ports[1], 120)
        assert clients[-1].connected_url.port == nats.ports[1]
        keeping.cancel()
        await asyncio.wait([keeping])


def test_a_hub_tells_systemd_that_it_is_ready_while_nats_is_down(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path is short.
    config = Daemon(tmp_path, cluster={"servers": [f"nats://127.0.0.1:{free_port()}"]}).file
    assert "--listen is '8750'" in airtally("run", "--config", config, "--listen", "8750").stderr
    port = free_port()
    command = [*COMMAND, "run", "--config", config, "--listen", f"127.0.0.1:{port}"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(60)
        with subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": "notify"}) as hub:
            try:
                assert systemd.recv(4096) == b"READY=1"
                assert b"NATS" in systemd.recv(4096)
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request("GET", "/healthz")
                    assert connection.getresponse().status == 503
            finally:
                hub.terminate()
