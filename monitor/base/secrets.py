"""Values that must not reach a log, an event or a page."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from store.redaction import redact

HIDDEN = "***"


class Secret:
    """A string that prints as stars. Only `reveal` gives it away."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value

    @classmethod
    def read(cls, file: Path) -> "Secret":
        """The secret that `file` holds. Raises `ValueError`, as a section's checks do."""
        try:
            return cls(file.read_text(encoding="utf-8-sig").strip())
        except OSError as error:
            raise ValueError(f"cannot read {file}: {error.strerror}") from None
        except UnicodeError:
            raise ValueError(f"{file} is not UTF-8 text") from None

    def reveal(self) -> str:
        return self._value

    def __str__(self) -> str:
        return HIDDEN

    def __repr__(self) -> str:
        return repr(str(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)


class Url(Secret):
    """An address that prints as its scheme, its host and a short hash."""

    __slots__ = ("scheme",)

    def __init__(self, value: str) -> None:
        super().__init__(value.strip())
        try:
            parts = urlsplit(self._value)
            _ = parts.port
        except ValueError:  # Its message may quote the password.
            raise ValueError("not a valid URL: check the port, and percent-encode / ? # in a password") from None
        if not parts.scheme or not parts.netloc:
            raise ValueError("not a URL: it needs a scheme, such as https, and a host")
        self.scheme = parts.scheme

    def __str__(self) -> str:
        return redact(re.sub(r"\s", "%20", self._value))


def plain(value: object) -> str:
    """msgspec's `enc_hook` for sending a section to where it is used. It reveals secrets."""
    if isinstance(value, Secret):
        return value.reveal()
    if isinstance(value, Path):
        return str(value)
    raise NotImplementedError(type(value))


def typed(kind: type, value: object, folder: Path = Path()) -> object:
    """msgspec's `dec_hook` for sections. Relative paths start at `folder`, and `{env = "NAME"}` gives a secret."""
    if issubclass(kind, Secret) and isinstance(value, dict):
        value = _from_environment(value)
    if not isinstance(value, str):
        raise TypeError(f"Expected `str`, got `{type(value).__name__}`")
    if issubclass(kind, Secret):
        return kind(value)
    if "\0" in value or not value:
        raise ValueError("not a path")
    try:
        return folder / Path(value).expanduser()
    except RuntimeError:
        raise ValueError(f"there is no such home folder as in {value!r}") from None


def _from_environment(table: dict[str, object]) -> str:
    name = table.get("env")
    if len(table) != 1 or not isinstance(name, str):
        raise ValueError('write text in quotes, or name an environment variable as in { env = "NAME" }')
    if not os.environ.get(name):
        raise ValueError(f"the environment variable {name} is not set")
    return os.environ[name]
