import pytest

from tests.support.receiver import Receiver
from tests.support.station import Station


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def station():
    with Station() as station:
        yield station


@pytest.fixture
def folder(tmp_path, catalogue):
    """For a daemon that knows the test catalogue."""
    catalogue.copy(tmp_path / "data")
    return tmp_path
