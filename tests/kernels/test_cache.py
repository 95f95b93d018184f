import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from monitor.kernels import cache
from store.errors import AirtallyError


@pytest.fixture
def last_resort(tmp_path, monkeypatch):
    """An installation and a home that cannot be written to, even by root."""
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "file/monitor/cache.py"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with mock.patch.dict(os.environ, HOME=str(tmp_path / "file"), XDG_CACHE_HOME="", NUMBA_CACHE_DIR=""):
        yield tmp_path / f"airtally-kernels-{os.getuid()}"


def test_an_account_with_a_home_is_left_to_numba(last_resort, tmp_path):
    os.environ["HOME"] = str(tmp_path)
    cache.provide_folder()
    assert not os.environ["NUMBA_CACHE_DIR"] and not last_resort.exists()


def test_an_account_without_one_gets_the_same_private_folder_every_time(last_resort):
    for _ in range(2):
        os.environ["NUMBA_CACHE_DIR"] = ""
        cache.provide_folder()
        assert Path(os.environ["NUMBA_CACHE_DIR"]) == last_resort
    assert last_resort.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_others_can_write_to_is_refused(last_resort):
    last_resort.mkdir()
    last_resort.chmod(0o777)
    with pytest.raises(AirtallyError, match="open to other users"):
        cache.provide_folder()
