"""The ways of handing an event over: to a program by webhook, or to people through Apprise."""

from typing import TYPE_CHECKING, TypeAlias

from monitor.config import Config
from monitor.delivery.sender import Sender

if TYPE_CHECKING:
    from monitor.delivery.notifier import Notifier

AnySender: TypeAlias = "Sender | Notifier"


def senders_of(config: Config) -> list[AnySender]:
    """Raises `UsageError` if a secret, a certificate or an address is unusable."""
    senders: list[AnySender] = [Sender(webhook) for webhook in config.webhooks]
    if config.notify:
        from monitor.delivery.notifier import Notifier  # Apprise takes a second to load.

        senders += map(Notifier, config.notify)
    return senders
