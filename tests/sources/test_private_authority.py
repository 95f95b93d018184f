"""The manual's recipe for a private certificate authority, under the strict verification of Python 3.13."""

import re
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.support.listening import trial
from tests.support.programs import require
from tests.support.station import Station

MANUAL = Path(__file__).parents[2] / "docs/sources.md"


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    def create(*purpose, create=ssl.create_default_context, **options):
        context = create(*purpose, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create)


@pytest.mark.parametrize("plain", [False, True])
async def test_the_recipe_passes_and_a_plain_authority_is_pointed_to_it(tmp_path, timebase, mp3, plain):
    require("openssl")
    recipe = re.search(r"## A private certificate authority.*?```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    recipe = recipe.replace("DNS:encoder.example.org", "IP:127.0.0.1")
    recipe = re.sub(r"-addext keyUsage=\S+", "", recipe) if plain else recipe
    verified = subprocess.run(["sh", "-c", recipe], cwd=tmp_path, capture_output=True)  # noqa: ASYNC221
    assert bool(verified.returncode) == plain
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with Station(timebase, context) as station:
        found = await trial(station.mount("/live", mp3, 120, burst_s=5).url, timebase, ca_file=str(tmp_path / "ca.pem"))
    assert "key usage extension; docs/sources.md shows" in found.failure if plain else found.failure is None
