import csv
import zipfile
from datetime import datetime, time

import openpyxl
import pytest
import xlwt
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
    assert (row.place.line, row.cells) == (4, {"file": "a", "ad_id": "1234", "Day": "2026-03-01", "At": "06:30:00"})


def test_the_exact_heading_wins_over_another_name_for_it(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("song,file,title\nx,a,y\n")
    assert read(path) == [{"song": "x", "file": "a", "title": "y"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header row with the column 'file'"),
        (b"name,title\na,b\n", "no header row with the column 'file'"),
        (bytes(range(32)) * 9, "not text"),
        (b"file,title\na,One, two\n", "line 2 has more cells"),
        (b'file,title\na,"One\nb,Two\n', "line 2 opens a quotation mark"),
        (b"file,title,Title\na,x,y\n", "two columns named 'title'"),
        (b"PK\x03\x04 and no more", "cannot be read as an xlsx, xls or ods workbook"),
        (b"\xd0\xcf\x11\xe0 and no more", "cannot be read as an xlsx, xls or ods workbook"),
    ],
)
def test_a_bad_sheet_is_named_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "sheet.csv").write_bytes(content)
    with pytest.raises(AirtallyError, match=rf"sheet\.csv: .*{cause}"):
        read(path)


@pytest.mark.parametrize(
    ("title", "encoding", "said"),
    [
        ("Crème brûlée", "cp1252", ["The text was read as Windows-1252."]),
        ("Łódź Główna", "cp1250", ["The text was read as Windows-1250."]),
        ("Магнит у дома", "cp1251", ["The text was read as Windows-1251."]),
        ("Café Müller", "utf-16", ["The text was read as UTF-16."]),
        ("Café Müller", "utf-8-sig", []),
    ],
)
def test_what_excel_saves_is_read_and_its_encoding_is_named(tmp_path, title, encoding, said):
    (path := tmp_path / "sheet.csv").write_bytes(f"file;title\r\na.mp3;{title}\r\n".encode(encoding))
    sheet = read_sheet(path, KNOWN, [["file"]])
    assert (sheet.rows[0].cells["title"], sheet.notes) == (title, said)


def test_the_user_can_overrule_the_encoding(tmp_path):
    (path := tmp_path / "sheet.csv").write_bytes("file,title\na,Café\n".encode("mac-roman"))
    assert read_sheet(path, KNOWN, [["file"]], "mac-roman").rows[0].cells["title"] == "Café"
    with pytest.raises(AirtallyError, match="not text in the encoding utf-8"):
        read_sheet(path, KNOWN, [["file"]], "utf-8")
    with pytest.raises(AirtallyError, match="there is no encoding 'zip'"):
        read_sheet(path, KNOWN, [["file"]], "zip")


def test_a_second_header_names_the_rows_below_it(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("file,title\na,One\n\nSong,File\nTwo,b\nsong,song\n")
    assert read(path) == [
        {"file": "a", "title": "One"},
        {"title": "Two", "file": "b"},
        {"title": "song", "file": "song"},
    ]


def test_every_visible_worksheet_is_read_and_the_others_are_named(tmp_path):
    workbook = openpyxl.Workbook()
    for name, rows in {"Cover": ["Hello"], "A": ["file", "a"], "B": ["x", "file", "b"], "Old": ["file", "c"]}.items():
        worksheet = workbook.create_sheet(name)
        for cell in rows:
            worksheet.append([cell])
    workbook["Old"].sheet_state = "hidden"
    workbook.save(path := tmp_path / "sheet.xlsx")
    sheet = read_sheet(path, KNOWN, [["file"]])
    assert {row.cells["file"]: str(row.place) for row in sheet.rows} == {"a": "line 2 of 'A'", "b": "line 3 of 'B'"}
    assert (sheet.titles, sheet.notes) == (
        [("B", 1)],
        [
            "Not used: the worksheet 'Cover', which has no header row with the column 'file'.",
            "Not used: the worksheet 'Old', which is hidden.",
        ],
    )


def save_xlsx(path):
    workbook = openpyxl.Workbook()
    for row in [], [None, "file", "title"], [None, "a", "Été"], [None, "b"], [None, "c"]:
        workbook.active.append(row)
    workbook.active.merge_cells("C3:C4")
    workbook.save(path)


def save_xls(path):
    workbook = xlwt.Workbook()
    worksheet = workbook.add_sheet("One")
    for row, cell in enumerate(["file", "a", "b", "c"], 1):
        worksheet.write(row, 1, cell)
    worksheet.write(1, 2, "title")
    worksheet.write_merge(2, 3, 2, 2, "Été")
    workbook.save(path)


def save_ods(path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    merged = cell("a") + cell("Été", 'table:number-rows-spanned="2"'), cell("b") + "<table:covered-table-cell/>"
    rows = "".join(
        f"<table:table-row><table:table-cell/>{cells}</table:table-row>"
        for cells in ("", cell("file") + cell("title"), *merged, cell("c"))
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="One">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")


@pytest.mark.parametrize("save", [save_xlsx, save_xls, save_ods])
def test_a_merged_cell_holds_for_each_of_its_rows_in_every_kind_of_workbook(tmp_path, save):
    save(path := tmp_path / "sheet.xlsx")
    assert read(path) == [{"file": "a", "title": "Été"}, {"file": "b", "title": "Été"}, {"file": "c"}]


def test_a_workbook_with_a_cell_in_its_far_corner_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "file", "x"
    workbook.save(path := tmp_path / "sheet.xlsx")
    with pytest.raises(AirtallyError, match="limit"):
        read(path)
