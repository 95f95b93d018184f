import pytest

from monitor.evaluation.truth import IdFinder, TruePlay, read_truth
from store.errors import AirtallyError

HEADER = "reference_id,query_id,reference_begin,reference_end,query_begin,query_end\n"


def read(tmp_path, text):
    (tmp_path / "truth.csv").write_text(text)
    recordings = IdFinder({"mon/Air": ["Air"], "mon/late": ["late"], "tue/late": ["late"]})
    return read_truth(tmp_path / "truth.csv", recordings, IdFinder({"Song": [], "a.b": []}))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Song,mon/Air,0,10,83.5,3700\n",
        HEADER + "song.mp3,AIR.wav,0:00,0:10,1:23.5,1:01:40\n\n,tue/late,,,,\n",
        HEADER + 'Song,air,0,10,83.5,"3,700"\n',
        HEADER + 'Song,air,0,10,"83,5","3.700,0"\n',
        HEADER + "Song,mon\\air,0,10,83.5 s,3.7E+03\n" * 2,
        "Mon\n\nQuery ID;Reference ID;Query begin;Query end;Reference begin;Reference end\nair;Song;83,5;3700;0;10\n",
    ],
)
def test_a_sheet_as_people_write_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [TruePlay("mon/Air", "Song", 83.5, 3700, 0, 10)]


def test_the_place_in_the_reference_is_optional(tmp_path):
    assert read(tmp_path, "reference_id,query_id,query_begin,query_end\na.b,x,1,2\n") == [TruePlay("x", "a.b", 1, 2)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Song,air,0,1,soon,9", "its query_begin is 'soon'"),
        ("Song,air,0,1,nan,9", "its query_begin is 'nan'"),
        ("Song,air,0,1,-1,9", "its query_begin is '-1'"),
        ('Song,air,0,1,2,"3,700"', "its query_end is '3,700', whose comma may mark thousands or decimals"),
        ("Song,air,0,1,9,9", "its query_end is not after"),
        (",air,0,1,2,9", "its reference_id is empty"),
        ("Song,late,0,1,2,9", "'late' could mean 'mon/late' or 'tue/late'"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(AirtallyError, match=f"truth.csv: line 2: {cause}"):
        read(tmp_path, HEADER + row)
