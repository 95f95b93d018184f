"""Settings and fixtures for every test."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.catalogue import catalogue
from tests.support.certificate import certificate
from tests.support.discovered import discovered

__all__ = ["catalogue", "certificate", "discovered"]

settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# Hypothesis also draws from the constants in whichever of our modules are imported, and has no setting against it.
# The examples would change with the order of the tests.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session", autouse=True)
def equal_priorities():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent / "support/startup"), prepend=os.pathsep)
        yield
