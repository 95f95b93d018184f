import re
from pathlib import Path

import pytest

from monitor.config import load_config
from store.errors import UsageError

STREAM = '[[stream]]\nname = "radio-1"\nurl = "http://joe:hunter2@127.0.0.1/live"\n'
HOOK = '[[webhook]]\nurl = "http://127.0.0.1/hook?token=hunter2"\nsecret = "whsec_aHVudGVyMg=="\n'


def load(folder, text, **options):
    file = folder / "config.toml"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(file, **options)


def test_relative_paths_start_at_the_file_and_the_data_flag_at_the_working_folder(tmp_path):
    text = 'data = "here"\n[http]\ntoken_file = "keys/token"\n'
    config = load(tmp_path, text)
    assert (config.data, config.http.token_file) == (tmp_path / "here", tmp_path / "keys/token")
    assert load(tmp_path, text, data=Path("there")).data == Path.cwd() / "there"
    assert load(tmp_path, "").data == tmp_path / "data"


def test_the_working_folders_config_is_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config().streams == ()
    (tmp_path / "config.toml").write_text(STREAM)
    assert [stream.name for stream in load_config().streams] == ["radio-1"]


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, STREAM.replace("\n", "\r\n").encode("utf-8-sig")) == load(tmp_path, STREAM)


def test_the_shipped_config_is_valid_also_with_every_example_switched_on(tmp_path):
    shipped = (Path(__file__).parents[2] / "config.toml").read_text()
    assert load(tmp_path, shipped) == load(tmp_path, "")
    examples = re.sub(r"(?m)^#(?=\S)", "", shipped)
    config = load(tmp_path, examples)
    assert config.streams and config.webhooks


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.5", "unknown key 'treshold'; did you mean 'threshold'?"),
        (STREAM + 'TimeZone = "UTC"', "[[stream]] 'radio-1': unknown key 'TimeZone'; did you mean 'timezone'?"),
        (STREAM.replace("stream", "streams"), "did you mean 'stream'?"),
        (STREAM + 'data = "x"', "'data' belongs at the top of the file, before any [section]"),
        ('threshold = "high"', "threshold: expected a number, got text in quotes"),
        ("threshold = 80", "threshold: expected a number <= 1.0"),
        ("threshold = nan", "threshold: expected a number"),
        ("[http]\nlisten = 8750", "http.listen: expected text in quotes, got a whole number"),
        ('[stream]\nname = "a"', "write [[stream]], with double brackets"),
        ("[[http]]", "write [http], with single brackets"),
        ("stream = [1]", "[[stream]] number 1: expected a table, got a whole number"),
        ('[[stream]]\nurl = "http://127.0.0.1/"', "[[stream]] number 1: missing the key name"),
        (STREAM * 2, "two [[stream]] sections go by 'radio-1'"),
        (HOOK * 2, "give each a name of its own"),
        (HOOK + 'events = ["play.end"]', "unknown value 'play.end'; did you mean 'play.ended'?"),
        (HOOK + 'secret_file = "x"', "give either secret or secret_file"),
        (HOOK.replace("127.0.0.1", "joe:hunter2/x@127.0.0.1"), "not a valid URL"),
        (HOOK.replace("http://", ""), "not a URL: it needs a scheme, such as https, and a host"),
        ("data = data", "not valid TOML: Invalid value (at line 1, column 8)"),
        ("data = “here”", "(at line 1, column 8); there is a left double quotation mark there"),
        ('data =\N{NO-BREAK SPACE}"here"', "there is a no-break space there"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ('data = "é"'.encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, text, message):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, text)
    line = str(raised.value)
    assert line.startswith(f"{tmp_path / 'config.toml'}: ") and message in line
    assert "\n" not in line and "hunter2" not in line


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.toml: No such file"):
        load_config(tmp_path / "absent.toml")


def test_a_config_never_prints_its_secrets(tmp_path):
    config = load(tmp_path, STREAM + HOOK)
    assert "hunter2" not in repr(config) and "aHVudGVyMg" not in repr(config)
    assert config.webhooks[0].signing_keys() == (b"hunter2",)
