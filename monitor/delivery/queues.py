"""Giving each configured webhook its queue in the outbox, also one that was stored under an earlier name.

In version 1 of the journal, an unnamed webhook went by its URL, with stars for whatever looked like a key. Only the
config has the whole URL, so the journal's own migration cannot work out today's name for such a queue.
"""

import re
from collections.abc import Sequence

from monitor.config.receivers import ReceiverConfig
from monitor.config.webhooks import WebhookConfig, default_name
from store.journal import Journal
from store.redaction import redact

_PATH_VALUE = re.compile(r"(?<==)[^/]+")
_KEY = re.compile(r"(?<![\w%~+-])(?=[\w%~+-]*(?:\d|[a-z][A-Z]))(?=[\w%~+-]*[A-Za-z0-9]{12})[\w%~+-]{16,}")


def declare_queues(journal: Journal, receivers: Sequence[ReceiverConfig]) -> None:
    """These are all the receivers: any other gets no more events."""
    with journal.transaction():
        add_queues(journal, receivers)
        journal.outbox.set_webhooks([receiver.name for receiver in receivers])


def add_queues(journal: Journal, receivers: Sequence[ReceiverConfig]) -> None:
    names = [receiver.name for receiver in receivers]
    with journal.transaction():
        for webhook in (receiver for receiver in receivers if isinstance(receiver, WebhookConfig)):
            former = _name_in_version_1(webhook)
            stored = former if "***" in former else redact(former)  # As the journal's migration left it.
            if stored not in names:
                journal.outbox.rename(stored, webhook.name)
        journal.outbox.add_webhooks(names)


def _name_in_version_1(webhook: WebhookConfig) -> str:
    if webhook.name != default_name(webhook.url):
        return webhook.name
    scheme, _, rest = re.sub(r"\s", "%20", webhook.url.reveal()).partition("://")
    login, _, rest = rest.rpartition("@")
    if "?" in login:
        return f"{scheme}://***"
    host, slash, path = re.split("[?#]", rest)[0].partition("/")
    return f"{scheme}://{host}{slash}{_KEY.sub('***', _PATH_VALUE.sub('***', path))}"
