import asyncio
import time
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from monitor.sources.timebase import Timebase
from tests.support.encoding import live_mp3, sweep
from tests.support.station import Station


@pytest.fixture
async def timebase():
    """Runs fast to keep the tests short, and stands still while a busy machine holds the test up."""
    last = time.monotonic(), 0

    def steady():
        ticked_at, elapsed_s = last
        return elapsed_s + min(time.monotonic() - ticked_at, 0.04)

    async def tick():
        nonlocal last
        while True:
            last = time.monotonic(), steady()
            await asyncio.sleep(0.02)

    ticking, began_at = asyncio.create_task(tick()), time.time()
    yield Timebase(6, lambda: began_at + steady(), steady)
    ticking.cancel()


@pytest.fixture
def station(timebase):
    with Station(timebase) as station:
        yield station


@pytest.fixture(scope="session")
def mp3():
    """Two minutes of a sweep."""
    return live_mp3(sweep(120))


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A PEM file with a key and a certificate for 127.0.0.1 that is its own authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Test")]), datetime.now(UTC)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    path = tmp_path_factory.mktemp("tls") / "certificate.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(private + signed.public_bytes(Encoding.PEM))
    return path
