import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from monitor import Catalogue
from tests.support.cli import airtally, airtally_process

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_the_version_is_the_distributions():
    outcome = airtally("--version")
    assert (outcome.status, outcome.stdout) == (0, f"airtally {PROJECT['version']}\n")


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy", "msgspec"}),
        ("list", {"numba", "av", "scipy", "aiohttp"}),
        ("plays", {"numba", "av", "scipy", "aiohttp"}),
        ("report", {"numba", "av", "scipy", "aiohttp"}),
        ("scan --help", {"aiohttp", "jinja2", "chardet", "structlog"}),
    ],
)
def test_a_command_imports_no_slow_package_that_it_does_not_need(command, unwanted, tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "monitor", *command.split()]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "monitor.cli.main" in imported and not imported & unwanted


def test_config_and_data_may_stand_before_the_command(catalogue, tmp_path):
    (tmp_path / "config.toml").touch()
    listed = airtally("--data", catalogue.data, f"--config={tmp_path}/config.toml", "list", "spot", "--format", "jsonl")
    assert [row["id"] for row in listed.rows] == ["spot-1", "spot-2"]
    alone = airtally("--data", tmp_path)
    assert alone.status == 2 and "required: COMMAND" in alone.stderr


def test_results_are_utf_8_whatever_the_locale(catalogue, tmp_path):
    Catalogue(catalogue.copy(tmp_path)).update("song-1", metadata={"artist": "Björk 東京"})
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "Björk 東京" in airtally_process("list", "--data", tmp_path, env=ascii_only).stdout


def test_a_fault_of_the_file_system_is_told_in_words(catalogue, tmp_path):
    (tmp_path / "file").touch()
    outcome = airtally("backup", tmp_path / "file/backup", "--data", catalogue.data)
    assert (outcome.status, "Errno" in outcome.stderr) == (1, False)
    assert outcome.stderr.startswith(f"airtally: {tmp_path}/file/") and outcome.stderr.endswith(": Not a directory\n")
