import pytest

from monitor.catalogue import Catalogue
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
    """For a daemon that knows one song and both spots."""
    Catalogue(catalogue.copy(tmp_path / "data")).remove(["song-2", "song-3"])
    return tmp_path
