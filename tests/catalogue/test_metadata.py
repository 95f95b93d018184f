import csv
import io
import subprocess

import pytest

from monitor.catalogue import Catalogue
from tests.support import programs


@pytest.fixture
def tagged(tmp_path, music):
    def encode(name, seed, **tags):
        plain = music("plain.wav", seed)
        options = [part for tag, value in tags.items() for part in ("-metadata", f"{tag}={value}")]
        command = [programs.require("ffmpeg"), "-v", "error", "-y", "-i", plain, *options, plain.with_name(name)]
        subprocess.run(command, check=True)
        plain.unlink()

    return encode


@pytest.fixture
def add_with(run, tmp_path):
    def add(text, *options):
        (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        return run("add", "music", "--metadata", "sheet.csv", *options)

    return add


def test_tags_are_read_under_each_formats_names(run, tagged, listed):
    tagged("a.mp3", 1, title="Été", artist="Duo", album="First", publisher="Small", TSRC="ZZ-AAA-26-00001")
    tagged("b.ogg", 2, TITLE="Sale", ADVERTISER="Shop", ISRC="ZZAAA2600002", comment="ripped")
    tagged("c.wav", 3, ISRC="the studio")
    run("add", "music")
    rows = listed()
    assert rows["a"]["metadata"] == {
        "title": "Été",
        "artist": "Duo",
        "album": "First",
        "label": "Small",
        "isrc": "ZZAAA2600001",
    }
    assert rows["b"]["metadata"] == {"title": "Sale", "advertiser": "Shop", "isrc": "ZZAAA2600002"}
    assert [row["kind"] for row in rows.values()] == ["music", "spot", "music"]
    assert rows["c"]["metadata"] == {}


def test_a_sheet_overrides_tags_joins_on_isrc_and_lists_rows_without_a_file(tagged, music, add_with, listed):
    tagged("a.flac", 1, title="Old", artist="Duo", ISRC="ZZAAA2600001")
    music("b.wav", 2)
    sheet = "File,ISRC,ID,Title,Ad-ID,Composer\n,zz-aaa-26-00001,X1,New,,Trio\nb.wav,,,,SHOP0001000,\ngone.wav,,,,,\n"
    for summary in ("2 added\n", "2 unchanged\n"):
        outcome = add_with(sheet)
        assert (outcome.status, outcome.stdout) == (0, summary)
        assert outcome.stderr == "airtally: warning: sheet.csv, line 4: no file matches gone.wav\n"
    rows = listed()
    assert rows["X1"]["metadata"] == {"title": "New", "artist": "Duo", "isrc": "ZZAAA2600001", "Composer": "Trio"}
    assert (rows["b"]["kind"], rows["b"]["ad_id"]) == ("spot", "SHOP0001000")


def test_adding_again_takes_changed_tags_and_undoes_no_sheet_or_edit(run, tagged, add_with, listed, tmp_path):
    tagged("a.flac", 1, title="Track 1", artist="Duo", album="Gone")
    add_with("file,title\na.flac,Proper\n")
    catalogue = Catalogue(tmp_path / "data")
    catalogue.update("a", metadata=catalogue.get("a").metadata | {"label": "Edited"})
    tagged("a.flac", 1, title="Track 1", artist="Trio")
    assert run("add", "music").stdout == "1 updated\n"
    assert listed()["a"]["metadata"] == {"title": "Proper", "artist": "Trio", "label": "Edited"}


@pytest.mark.parametrize("cell", ["pop/Été.wav", "Été.wav", "pop\\ÉTÉ.WAV", "./music/pop/Été.wav", "Été", "{}"])
def test_a_file_is_found_however_the_sheet_names_it(music, add_with, listed, cell):
    path = music("pop/E\u0301te\u0301.wav", 1)
    add_with(f"file,title\n{cell.format(path)},Found\n")
    assert [row["title"] for row in listed().values()] == ["Found"]


@pytest.mark.parametrize(
    ("rows", "cause", "added"),
    [
        ("a.wav,X,\n", "line 2: 'a.wav' fits several files", []),
        ("x/a.wav,X,\nx/a,Y,\n", "line 2 and line 3 both fit it", ["y/a"]),
        ("x/a.wav,X,jingle\n", "line 2: the kind is 'jingle'", ["y/a"]),
    ],
)
def test_a_doubtful_row_keeps_its_files_out(music, add_with, listed, rows, cause, added):
    music("x/a.wav", 1), music("y/a.wav", 2)
    outcome = add_with(f"file,title,kind\n{rows}")
    assert outcome.status == 1
    assert cause in outcome.stderr
    assert list(listed()) == added


def test_a_bad_sheet_changes_nothing(music, add_with, tmp_path):
    music("a.wav", 1)
    assert add_with("name,title\na,b\n").status == 1
    assert not (tmp_path / "data").exists()


def test_a_listing_as_csv_has_the_users_columns_and_no_formula(run, music, add_with):
    music("a.wav", 1)
    add_with("file,title,Composer,Kind\na.wav,=1+1,Trio,Spot\n")
    (row,) = csv.DictReader(io.StringIO(run("list", "--format", "csv").stdout))
    assert (row["id"], row["kind"], row["title"], row["Composer"]) == ("a", "spot", "'=1+1", "Trio")
