"""An event in words, for people."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import msgspec

from monitor.reports.wording import length
from store.journal.records import RECOVERIES

_HEADLINES = {
    "stream.down": "{stream} is down",
    "stream.up": "{stream} is back",
    "stream.diverged": "{stream} differs from the stream that it should equal",
    "stream.rejoined": "{stream} equals the other stream again",
    "stream.looping": "{stream} is stuck in a loop",
    "discovery.found": "Something unknown has aired twice",
    "silence.started": "{stream} has dead air",
    "silence.ended": "The dead air on {stream} is over",
    "hiss.started": "{stream} carries only hiss",
    "hiss.ended": "The hiss on {stream} is over",
    "dead_channel.started": "{stream} has a dead channel",
    "dead_channel.ended": "{stream} has no dead channel any more",
    "cancellation.started": "{stream} cancels in mono",
    "cancellation.ended": "{stream} no longer cancels in mono",
    "play.started": "On {stream} now: {recording}",
    "play.ended": "{stream} played {recording}",
    "play.amended": "A play on {stream} was amended: {recording}",
    "play.retracted": "{stream} did not play {recording} after all",
    "test": "airtally can reach you here",
}
_FACTS = ("cause", "reason", "other", "advertiser", "campaign", "id")
_LONGEST_TEXT = 200


@dataclass(frozen=True, slots=True)
class Notice:
    title: str
    body: str
    tone: Literal["info", "success", "failure"]


def notice(event_body: bytes) -> Notice:
    """Plain text. Times are in the stream's zone."""
    event = msgspec.json.decode(event_body)
    type, data = event["type"], event["data"]
    recording = " - ".join(filter(None, [data.get("artist"), data.get("title") or data.get("reference")]))
    withdrawn = type == "play.amended" and data["status"] != "final"
    headline = _HEADLINES.get("play.retracted" if withdrawn else type, f"{{stream}}: {type}")
    title = headline.format(stream=_as_text(data.get("stream", "airtally")), recording=_as_text(recording))
    lines = [_when(type, data)] if data.get("start") else []
    if type == "play.ended" and data["kind"] == "spot":
        lines += ["It was not heard whole."] * (not data["complete"])
        lines += ["Another spot aired on top of it."] * bool(data.get("overlapped"))
    lines += [f"{fact.capitalize()}: {_as_text(data[fact])}" for fact in _FACTS if data.get(fact)]
    tone: Any = "failure" if type in RECOVERIES else "success" if type in RECOVERIES.values() else "info"
    return Notice(title, "\n".join(lines) or f"{title}.", tone)


def _when(type: str, data: dict[str, Any]) -> str:
    start = f"{datetime.fromisoformat(data['start']):%Y-%m-%d %H:%M:%S %Z}"
    if data.get("seconds") is None or type == "play.started":
        return f"Since {start}."
    return f"It lasted {length(data['seconds'])}, from {start}."


def _as_text(value: object) -> str:
    """On one line, and with a space of no width after each @, so that a chat takes it for no mention of anyone."""
    return " ".join(str(value).split())[:_LONGEST_TEXT].replace("@", "@\u200b")
