from unittest import mock

import pytest

from monitor.catalogue import Catalogue, past_plays
from monitor.demo import synth
from store.index import Snapshot
from store.journal import Journal
from tests.support.catalogue import write_wav


@pytest.fixture
def own(catalogue, tmp_path):
    own = Catalogue(catalogue.copy(tmp_path / "data"))
    own.add_file(write_wav(tmp_path / "Été/Vol. 2.WAV", synth.spot(9, 3)), id="album/17")
    return own


@pytest.mark.parametrize(
    ("column", "cell", "id"),
    [
        ("id", "song-2", "song-2"),
        ("isrc", "zz-aaa-26-00003", "song-3"),
        ("ad_id", "shop 0002-000", "spot-2"),
        ("file", "song-1", "song-1"),
        ("file", "SONG-1", "song-1"),
        ("file", "17", "album/17"),
        ("file", "vol. 2", "album/17"),
        ("file", "e\u0301te\u0301\\Vol. 2.wav", "album/17"),
    ],
)
def test_a_row_finds_its_reference_without_reading_the_others(own, tmp_path, column, cell, id):
    (tmp_path / "sheet.csv").write_text(f"{column},album\n{cell},New\nnobody,Newer\n", "utf-8")
    with mock.patch.object(Snapshot, "entry", autospec=True, side_effect=Snapshot.entry) as read:
        applied = own.apply_sheet(tmp_path / "sheet.csv", name="sheet")
    assert (applied.updated, applied.errors, applied.notes) == (1, [], ["sheet, line 3: no reference matches nobody"])
    assert own.get(id).metadata["album"] == "New"
    assert len({call.args[1] for call in read.call_args_list}) == 1


def test_every_edit_of_a_long_sheet_is_on_record(own, tmp_path, monkeypatch):
    monkeypatch.setattr(past_plays, "_BATCH_FILINGS", 2)
    (tmp_path / "sheet.csv").write_text("id,album\nsong-1,A\nsong-2,B\nsong-3,C\n")
    with Journal(own.data_dir) as journal:
        own.apply_sheet(tmp_path / "sheet.csv")
        renamings = [each for n in (1, 2, 3) for each in journal.names.renamings(f"song-{n}")]
    assert [each.metadata["album"] for each in renamings] == ["A", "B", "C"]
