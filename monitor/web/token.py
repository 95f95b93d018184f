"""The main token, which is an admin's and is kept in a file."""

import os
import re
import secrets

from monitor.base.secrets import Secret
from monitor.config import Config
from store.errors import UsageError

_PRINTABLE = re.compile(r"[!-~]+")


def load_token(config: Config) -> Secret:
    """The token in `token_file`, or else the one in the data folder, which is made if it is missing."""
    file = config.http.token_file or config.data / "token"
    if not config.http.token_file and not (file.exists() and file.stat().st_size):
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
            print(secrets.token_urlsafe(32), file=opened)
    try:
        token = Secret.read(file)
    except ValueError as error:
        raise UsageError(f"[http] token: {error}") from None
    if not _PRINTABLE.fullmatch(token.reveal()):
        raise UsageError(f"[http] token: {file} must hold one line of ASCII, without spaces")
    return token
