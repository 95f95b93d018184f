import pytest

from tests.support.cli import airtally


@pytest.mark.parametrize("command", [["list"], ["plays"], ["report", "airplay"]])
def test_a_mistyped_data_folder_is_named_and_not_made(tmp_path, command):
    outcome = airtally(*command, "--data", tmp_path / "dta", "--format", "jsonl")
    assert outcome.rows == []
    assert f"there is no data folder at {tmp_path / 'dta'}" in outcome.stderr
    assert not any(tmp_path.iterdir())
    assert "data folder" not in airtally(*command, "--data", tmp_path).stderr


def test_a_wrong_date_is_quoted_as_it_was_typed(tmp_path):
    outcome = airtally("plays", "--from", "yesterday", "--data", tmp_path)
    assert outcome.status == 2
    assert "'yesterday' is not a date" in outcome.stderr
