import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.added_streams.editor import all_streams
from monitor.added_streams.settings import StreamChange, changed
from store.journal import Journal
from tests.support.cli import airtally

SHEET = """Station;Stream URL;Time Zone;Market;Sales House;Retention;User;Password;API key;URL 2
Radio Ü;https://one.invalid/live?key=hunter1;europe/paris;Paris;Régie 1;5,0E-01;ann;hunter2;hunter3;http://b.invalid/hunter4
two;https://two.invalid/;;Lyon;;;;;
"""


@pytest.fixture
def streams(tmp_path):
    (config := tmp_path / "config.toml").write_text('[[stream]]\nname = "fixed"\nurl = "https://fixed.invalid/"')

    def run(*arguments, sheet=None):
        if sheet:
            (tmp_path / "sheet.csv").write_text(sheet)
            arguments = ("import", tmp_path / "sheet.csv", *arguments)
        return airtally("streams", "--config", config, *arguments)

    assert run(sheet=SHEET).status == 0
    return run


def stored(data):
    with Journal(data) as journal:
        return {stream.name: stream for stream in all_streams(journal, [])}


def test_a_sheet_gives_streams_with_tags_and_their_secrets_are_never_shown(streams, tmp_path):
    first, second = streams("--format", "jsonl").rows
    assert (first["name"], first["timezone"], first["archive_days"]) == ("Radio Ü", "Europe/Paris", 0.5)
    assert (first["tags"], second["tags"]) == ({"market": "Paris", "sales_house": "Régie 1"}, {"market": "Lyon"})
    assert not any("hunter" in streams("--format", format).stdout for format in ("table", "csv", "jsonl"))
    assert stored(tmp_path / "data")["Radio Ü"].password.reveal() == "hunter2"
    assert [row["origin"] for row in streams("--all", "--format", "jsonl").rows] == ["added", "config", "added"]


def test_the_listing_can_be_edited_and_imported_again(streams, tmp_path):
    edited = streams("--format", "csv").stdout.replace("Lyon", "Lille")
    assert streams("--format", "jsonl", sheet=edited).rows == [{"added": 0, "changed": 1, "unchanged": 1, "refused": 0}]
    now = stored(tmp_path / "data")
    assert (now["Radio Ü"].url.reveal(), now["two"].tags) == (
        "https://one.invalid/live?key=hunter1",
        {"market": "Lille"},
    )


@pytest.mark.parametrize(
    ("columns", "row", "cause"),
    [
        ("url", "x,file:///tmp/air.mp3", "Only the config can name a file"),
        ("url", "x,file://localhost/tmp/air.mp3", "cannot listen to file://"),
        ("url", "x,pipe:0", "not a URL"),
        ("url,fallback", "x,http://x.invalid/,concat://air.mp3", "cannot listen to concat://"),
        ("url,pipe", "x,,/tmp/fifo", "only a stream of the config can have a pipe"),
        ("url,ca_file", "x,https://x.invalid/,ca.pem", "only a stream of the config can have a ca_file"),
        ("url", "x,https://x.invalid/~0123abcd", "give the whole one"),
        ("url", "fixed,http://x.invalid/", "is in the config"),
        ("url", "TWO,http://x.invalid/", "differs only in case"),
        ("url,timezone", "x,http://x.invalid/,Mars", "unknown timezone"),
        ("url,days", "x,http://x.invalid/,1.000", "may or may not be in the thousands"),
        ("url,days", "x,http://x.invalid/,0", "archive_days: expected a number > 0"),
        ("url", "x,", "it needs a url"),
    ],
)
def test_a_bad_row_is_named_and_the_others_are_used(streams, tmp_path, columns, row, cause):
    outcome = streams(sheet=f"name,{columns}\n{row}\ngood,http://good.invalid/\n")
    assert outcome.status == 1 and "line 2: " in outcome.stderr and cause in outcome.stderr
    assert set(stored(tmp_path / "data")) == {"Radio Ü", "two", "good"}


def test_removing_keeps_the_tags_and_a_backup_has_the_streams(streams, tmp_path):
    assert "is in the config" in streams("remove", "two", "fixed").stderr
    assert airtally("backup", tmp_path / "copy", "--data", tmp_path / "data").status == 0
    assert stored(tmp_path / "copy") == stored(tmp_path / "data") and len(stored(tmp_path / "copy")) == 2
    assert streams("remove", "two").status == 0
    assert list(stored(tmp_path / "data")) == ["Radio Ü"]
    with Journal(tmp_path / "data") as journal:
        assert journal.streams.tags()["two"] == {"market": "Lyon"}


def test_a_webhook_can_name_an_added_stream_but_not_an_unknown_one(streams, tmp_path):
    def check(name):
        hook = f'[[webhook]]\nurl = "http://hook.invalid/"\nsecret = "whsec_{"a" * 44}"\nstreams = ["{name}"]'
        (tmp_path / "config.toml").write_text(hook)
        return airtally("check", "--no-streams", "--config", tmp_path / "config.toml")

    assert check("two").status == 0
    assert check("twoo").status == 2 and "there is no stream 'twoo'; did you mean 'two'?" in check("twoo").stderr


SERVERS = st.sampled_from(["https://a.invalid", "http://a.invalid", "https://a.invalid:8443", "https://b.invalid"])


@given(st.lists(SERVERS, min_size=1, max_size=3), st.lists(SERVERS, min_size=1, max_size=3))
def test_a_login_never_goes_to_a_server_that_it_was_not_given_for(old, new):
    login = {"username": "ann", "password": "hunter2", "headers": {"X-Key": "hunter3"}}
    before = {"url": f"{old[0]}/old", "fallback_urls": old[1:], **login}
    shown = {"password": "***", "headers": {"X-Key": "***"}}
    after, dropped = changed(before, StreamChange(url=f"{new[0]}/new", fallback_urls=new[1:], **shown))
    stays = set(new) <= set(old)
    assert {key: after[key] for key in login if key in after} == (login if stays else {})
    assert dropped == ([] if stays else list(login))
