"""The `[[notify]]` sections."""

import re
from itertools import chain
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta
from msgspec.structs import force_setattr

from monitor.base.secrets import Secret
from monitor.config.receivers import EventTypes, ReceiverConfig
from store.journal.records import RECOVERIES


class NotifyConfig(ReceiverConfig, frozen=True, kw_only=True):
    """One address at which people get readable messages. By default they get every alarm and recovery."""

    section: ClassVar[str] = "notify"

    url: Secret | None = None
    """In Apprise's form. Even what looks like its host can be a key, so no part of it is ever shown."""
    url_file: Path | None = None
    events: EventTypes = tuple(chain.from_iterable(RECOVERIES.items()))
    after_s: Annotated[float, Meta(ge=0, le=86400)] = 60
    """An alarm is sent only once its trouble has lasted this long."""

    def __post_init__(self) -> None:
        if (self.url is None) == (self.url_file is None):
            raise ValueError("give either url or url_file")
        super().__post_init__()
        if self.scope.owners and not any(type.startswith("play.") for type in self.events):
            raise ValueError('with advertisers or labels it gets only plays: name them, as in events = ["play.ended"]')
        for alarm, recovery in RECOVERIES.items():
            if recovery in self.events and alarm not in self.events:
                raise ValueError(f"events: {recovery!r} is sent only after {alarm!r}, so name that too")
        if not self.name:
            force_setattr(self, "name", self.url_file.stem if self.url_file else _scheme(self.address()))

    def address(self) -> Secret:
        """Reads `url_file`, which only the commands that send need to be allowed to. Raises `ValueError`."""
        url = Secret.read(self.url_file) if self.url_file else Secret(self.url.reveal().strip() if self.url else "")
        _scheme(url)
        return url


def _scheme(url: Secret) -> str:
    if not (match := re.match(r"([a-z0-9]{1,32})://", url.reveal(), re.IGNORECASE)):
        raise ValueError("the url should look like mailto:// or slack:// and then the address")
    return match[1].lower()
