import pytest


@pytest.fixture
def data(discovered, tmp_path):
    return discovered.copy(tmp_path / "data")
