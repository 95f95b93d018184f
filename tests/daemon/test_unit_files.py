import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require

FOLDER = Path(__file__).parents[2] / "systemd"


def analyze(*arguments):
    done = subprocess.run([require("systemd-analyze"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


@pytest.mark.parametrize("name", ["airtally.service", "airtally-node.service"])
def test_the_unit_is_valid_and_hardened_also_with_sound_cards(tmp_path, name):
    unit = tmp_path / name
    text = (FOLDER / unit.name).read_text().replace("/opt/airtally/bin/airtally", sys.executable)
    for drop_in in "", (FOLDER / "sound-cards.conf").read_text():
        unit.write_text(text + drop_in)
        assert unit.name not in analyze("verify", "--recursive-errors=no", unit)
        analyze("security", "--offline=true", "--threshold=25", unit)
