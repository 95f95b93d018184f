"""Settings and fixtures for every test."""

from hypothesis import HealthCheck, settings

from tests.support.catalogue import catalogue
from tests.support.certificate import certificate

__all__ = ["catalogue", "certificate"]

settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
