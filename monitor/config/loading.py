"""Reading the config file, and saying in one line what is wrong with it."""

import re
import tomllib
import unicodedata
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from monitor.base.secrets import typed
from monitor.config.root import Config
from monitor.config.section import suggestion
from store.errors import UsageError
from store.redaction import redact

_DEFAULT_FILE = Path("config.toml")
_MOST_BYTES = 32 << 20  # Ten times what 10,000 streams need.
_TOML_NAMES = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "list": "a list",
    "object": "a table",
    "dict": "a table",
}


def load_config(file: Path | None = None, data: Path | None = None) -> Config:
    """The config in `file`, or else in ./config.toml, or else the defaults. `data` overrides the config's."""
    if file is None and _DEFAULT_FILE.is_file():
        file = _DEFAULT_FILE
    table = _read(file) if file else {}
    table.setdefault("data", "data")
    folder = file.absolute().parent if file else Path.cwd()
    try:
        _check_names(table, inspect.type_info(Config), "")
        config = msgspec.convert(table, Config, dec_hook=partial(typed, folder=folder))
    except (msgspec.ValidationError, ValueError) as error:
        raise UsageError(redact(f"{file}: {in_plain_words(str(error), table)}")) from None
    return msgspec.structs.replace(config, data=data.absolute()) if data else config


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as opened:
            content = opened.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise UsageError(f"{file}: a config can be at most {_MOST_BYTES >> 20} MB")
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{file}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise UsageError(f"{file}: not valid TOML: {error}{_odd_character(text, str(error))}") from None
    except RecursionError:
        raise UsageError(f"{file}: not valid TOML: nested too deeply") from None


def _odd_character(text: str, complaint: str) -> str:
    """Curly quotes and invisible spaces come with pasted text, and are hard to see."""
    place = re.search(r"line (\d+), column (\d+)", complaint)
    character = text.split("\n")[int(place[1]) - 1].removesuffix("\r")[int(place[2]) - 1 :][:1] if place else ""
    if character.isascii() and character.isprintable():
        return ""
    name = "carriage return" if character == "\r" else unicodedata.name(character, "control character").lower()
    return f"; there is a {name} there"


def _check_names(value: object, expected: inspect.Type, path: str) -> None:
    """Refuse unknown keys and choices, suggesting the nearest. Types are left to msgspec."""
    match expected, value:
        case inspect.UnionType(types=choices), _:
            for choice in choices:
                _check_names(value, choice, path)
        case inspect.StructType(fields=fields), dict():
            known = {field.encode_name: field.type for field in fields}
            for key, item in value.items():
                if key not in known and key in Config.__struct_encode_fields__:
                    raise ValueError(f"{key!r} belongs at the top of the file, before any [section] - at `${path}`")
                if key not in known:
                    raise ValueError(f"unknown key {key!r}{suggestion(key, known)} - at `${path}`")
                _check_names(item, known[key], f"{path}.{key}")
        case inspect.StructType(), list():
            raise ValueError(f"write [{path[1:]}], with single brackets - at `${path}`")
        case inspect.CollectionType(item_type=inspect.StructType()), dict():
            raise ValueError(f"write [[{path[1:]}]], with double brackets - at `${path}`")
        case inspect.CollectionType(item_type=item_type), list():
            for number, item in enumerate(value):
                _check_names(item, item_type, f"{path}[{number}]")
        case inspect.LiteralType(values=values), str() if value not in values:
            raise ValueError(f"unknown value {value!r}{suggestion(value, map(str, values))} - at `${path}`")


def in_plain_words(message: str, table: dict[str, Any]) -> str:
    """Turn msgspec's "Expected `str`, got `int` - at `$.stream[1].url`" into the words of the file."""
    cause, _, path = message.partition(" - at `$")
    cause = cause.replace(" | null", "").replace("Object missing required field", "missing the key")
    cause = re.sub(r"`(\w+)`", lambda match: _TOML_NAMES.get(match[1], match[1]), cause.replace("Expected", "expected"))
    path = path.strip(".`")
    if entry := re.match(r"(\w+)\[(\d+)]\.?", path):
        section, number = entry[1], int(entry[2])
        item = table[section][number]
        name = item.get("name") if isinstance(item, dict) else None
        label = repr(name) if name and isinstance(name, str) else f"number {number + 1}"
        path = f"[[{section}]] {label}, {path[entry.end() :]}".removesuffix(", ")
    return f"{path}: {cause}" if path else cause
