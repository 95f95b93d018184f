import pytest

from monitor.base.secrets import Url
from monitor.cluster.layout import lay_out
from monitor.cluster.link import Link
from monitor.config.cluster import ClusterConfig
from tests.support.nats import Nats


@pytest.fixture
def nats(tmp_path):
    with Nats(tmp_path / "nats") as nats:
        yield nats


@pytest.fixture
async def client(nats):
    """Connected to one server that a hub has set up."""
    config = ClusterConfig(servers=(Url(nats.urls[0]),))
    async with Link(config, "test").connection() as client:
        await lay_out(client.jetstream(), config)
        yield client
