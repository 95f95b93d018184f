"""`airtally deliveries`: what the webhooks have not received."""

import argparse
import itertools
import sys

from monitor.base.instants import rfc3339
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.config.section import suggestion
from store.errors import AirtallyError, UsageError
from store.journal import Journal
from store.journal.records import Delivery

_COLUMNS = ("id", "webhook", "state", "type", "stream", "raised_at", "attempts", "next_attempt", "error")
_BATCH = 500  # The daemon gets the journal back between batches.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these events")
    parser.add_argument("--webhook", metavar="NAME", help="only this webhook's")
    parser.add_argument("--state", choices=("pending", "failed"), help="only those in this state")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--resend", action="store_true", help="have the daemon send them again now")
    action.add_argument("--discard", action="store_true", help="never send them; needs ID, --webhook or --state")
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config, arguments.data)
    ids = set(arguments.ids)
    if arguments.discard and not (ids or arguments.webhook or arguments.state):
        raise UsageError("--discard needs an ID, --webhook or --state")
    with Journal(config.data, create=False) as reader, Journal(config.data, create=False) as writer:
        known = {*reader.outbox.webhooks(), *(webhook.name for webhook in config.receivers)}
        if arguments.webhook not in (None, *known):
            raise UsageError(f"there is no webhook {arguments.webhook!r}{suggestion(arguments.webhook, known)}")
        if ids and (unknown := ids.difference(delivery.event.id for delivery in reader.outbox.deliveries())):
            raise AirtallyError(f"not pending or failed: {', '.join(sorted(unknown))}")
        chosen = (
            delivery
            for delivery in reader.outbox.deliveries()
            if (not ids or delivery.event.id in ids)
            and arguments.webhook in (None, delivery.webhook)
            and arguments.state in (None, delivery.state)
        )
        if not (arguments.resend or arguments.discard):
            print_rows(map(_row, chosen), _COLUMNS, arguments.format)
            return 0
        count = 0
        while batch := list(itertools.islice(chosen, _BATCH)):
            with writer.transaction():
                for delivery in batch:
                    (writer.outbox.resend if arguments.resend else writer.outbox.discard)(delivery)
            count += len(batch)
    print(f"{count} {'queued for the daemon to send' if arguments.resend else 'discarded'}", file=sys.stderr)
    return 0


def _row(delivery: Delivery) -> dict[str, object]:
    event = delivery.event
    next_attempt = rfc3339(delivery.due, None) if delivery.due else None
    values = (event.id, delivery.webhook, delivery.state, event.type, event.stream, rfc3339(event.at, None))
    return dict(zip(_COLUMNS, (*values, delivery.attempts, next_attempt, delivery.error), strict=True))
