"""The main token, which is an admin's and is kept outside the journal."""

import os
import re
import secrets

from monitor.base.secrets import Secret
from monitor.config import Config
from store.errors import UsageError

_PRINTABLE = re.compile(r"[!-~]+")


def load_token(config: Config) -> Secret:
    """The config's token, or that in `token_file`, or else the one in the data folder, which is made if missing."""
    if config.http.token:
        return _checked(Secret(config.http.token.reveal().strip()), "it")
    file = config.http.token_file or config.data / "token"
    if not config.http.token_file and not (file.exists() and file.stat().st_size):
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
            print(secrets.token_urlsafe(32), file=opened)
    try:
        return _checked(Secret.read(file), str(file))
    except ValueError as error:
        raise UsageError(f"[http] token: {error}") from None


def _checked(token: Secret, source: str) -> Secret:
    if not _PRINTABLE.fullmatch(token.reveal()):
        raise UsageError(f"[http] token: {source} must hold one line of ASCII, without spaces")
    return token
