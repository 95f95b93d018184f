"""The config's `[http]` section."""

from pathlib import Path
from typing import Annotated

import msgspec

from monitor.base.secrets import Secret
from monitor.config.section import Section


class Http(Section, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8750"
    """Port 0 takes a free one."""
    token: Secret | None = None
    token_file: Path | None = None
    """Without either, a token is made at first start, in the data folder."""
    max_upload_mb: Annotated[int, msgspec.Meta(gt=0)] = 1000

    def __post_init__(self) -> None:
        check_listen(self.listen)
        if self.token and self.token_file:
            raise ValueError("give token or token_file, not both")

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])


def check_listen(listen: str) -> None:
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"listen is {listen!r}, but needs a host and a port, such as '127.0.0.1:8750'")
