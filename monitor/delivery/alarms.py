"""Which alarms and recoveries people get: a blip wakes nobody, and a recovery follows only an alarm.

All of its state is in the outbox, so a restart neither loses an alarm that is being held nor sends it early.
"""

from collections.abc import Container
from datetime import datetime

import msgspec

from monitor.config.notify import NotifyConfig
from store.journal.outbox import Outbox
from store.journal.records import RECOVERIES, Event

_ALARM_OF = {recovery: alarm for alarm, recovery in RECOVERIES.items()}


def queue_for_people(outbox: Outbox, config: NotifyConfig, in_flight: Container[int], event: Event) -> None:
    """Queue an event that passed the filters, or drop it. `in_flight` has the numbers of the events being sent.

    Each kind of trouble is a subject of its own, so that an alarm which is held delays no other.
    """
    name, alarm = config.name, _ALARM_OF.get(event.type, event.type)
    if alarm not in RECOVERIES:
        outbox.queue(name, event, event.subject)
        return
    subject, data = f"{alarm} {event.subject}", msgspec.json.decode(event.body)["data"]
    began = min(datetime.fromisoformat(data["start"]).timestamp(), event.at)
    if event.type == alarm:
        outbox.raise_alarm(name, subject, event)
        outbox.queue(name, event, subject, not_before=began + config.after_s)
    elif (raised := outbox.clear_alarm(name, subject)) is not None:
        is_blip = (data["seconds"] or 0) < config.after_s
        if not (is_blip and raised not in in_flight and outbox.withdraw(name, raised)):
            outbox.queue(name, event, subject)
