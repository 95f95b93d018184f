import csv
from datetime import datetime, time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.sheets import read_sheet
from store.errors import AirtallyError

KNOWN = {"file": ["file name"], "title": ["song"], "ad_id": []}
CLEAN = [{"file": "a.mp3", "title": "One, two", "Notes": "x"}, {"file": "b.mp3", "title": "Été"}]


def read(path):
    return [row.cells for row in read_sheet(path, KNOWN, [["file"]]).rows]


@pytest.mark.parametrize(
    "text",
    [
        'file,title,Notes\na.mp3,"One, two",x\nb.mp3,Été,\n',
        "\ufeffFILE;Title;Notes\r\na.mp3;One, two;x\r\nb.mp3;Été\r\n",
        "sep=;\nLibrary, spring;;\n\nFile Name;Song;Notes;\na.mp3;One, two;x;\n;;;\nb.mp3;E\u0301te\u0301;;\n",
        "file\ttitle\tNotes\r a.mp3 \tOne, two\tx\rfile\ttitle\tNotes\rb.mp3\tÉté",
        'file, title, Notes\na.mp3, "One,\xa0two", x\nb.mp3, Été\n',
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (path := tmp_path / "sheet.csv").write_bytes(text.encode())
    assert read(path) == CLEAN


@given(st.lists(st.text('ab ,;\t|"\n=é', min_size=1).map(lambda text: f"<{text}>")), st.sampled_from(",;\t|"))
def test_any_cell_survives_any_separator(tmp_path_factory, titles, separator):
    with (path := tmp_path_factory.mktemp("sheet") / "s.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["file", "title"], *(["a", title] for title in titles)])
    assert [cells["title"] for cells in read(path)] == titles


def test_a_quoted_cell_may_end_in_another_separator(tmp_path):
    (path := tmp_path / "sheet.csv").write_text('file,title\na,"One, two;"\n')
    assert read(path) == [{"file": "a", "title": "One, two;"}]


def test_a_workbook_gives_its_values_as_text(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["A cover page"])
    worksheet = workbook.create_sheet()
    for row in (["Spring"], [], ["File", "Ad-ID", "Day", "At"], ["a", 1234.0, datetime(2026, 3, 1), time(6, 30)]):
        worksheet.append(row)
    workbook.save(path := tmp_path / "sheet.xlsx")
    (row,) = read_sheet(path, KNOWN, [["file"]]).rows
    assert (row.line, row.cells) == (4, {"file": "a", "ad_id": "1234", "Day": "2026-03-01", "At": "06:30:00"})


def test_the_exact_heading_wins_over_another_name_for_it(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("song,file,title\nx,a,y\n")
    assert read(path) == [{"song": "x", "file": "a", "title": "y"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header row with the column 'file'"),
        (b"name,title\na,b\n", "no header row with the column 'file'"),
        (b"file,title\na,\xe9t\xe9\n", "line 2 is not UTF-8"),
        ("file\ttitle\r\na\tb\r\n".encode("utf-16"), 'not UTF-8 text: save the sheet as "CSV UTF-8" or xlsx'),
        (b"file,title\na,One, two\n", "line 2 has more cells"),
        (b'file,title\na,"One\nb,Two\n', "line 2 opens a quotation mark"),
        (b"file,title,Title\na,x,y\n", "two columns named 'title'"),
        (b"PK\x03\x04 and no more", "not an xlsx workbook"),
    ],
)
def test_a_bad_sheet_is_named_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "sheet.csv").write_bytes(content)
    with pytest.raises(AirtallyError, match=rf"sheet\.csv: .*{cause}"):
        read(path)
