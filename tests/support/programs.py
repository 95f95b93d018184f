"""Finding the outside programs that tests use."""

import os
import shutil

import pytest


def missing(what):
    """Skip the test on a user's machine, and fail it in CI."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def require(*names):
    """The path of the first of these programs that is installed."""
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    for name in names:
        if path := shutil.which(name, path=search_path):
            return path
    return missing(names[0])
