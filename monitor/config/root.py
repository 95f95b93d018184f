"""The config as a whole."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field

from monitor.config.archive import ArchiveConfig
from monitor.config.cluster import ClusterConfig
from monitor.config.http import Http
from monitor.config.notify import NotifyConfig
from monitor.config.receivers import ReceiverConfig
from monitor.config.reports import LayoutConfig, dayparts_of
from monitor.config.section import Section, suggestion
from monitor.config.streams import StreamConfig
from monitor.config.webhooks import WebhookConfig
from monitor.recognition.sighting import DEFAULT_THRESHOLD
from store.errors import UsageError


class Config(Section, frozen=True, kw_only=True):
    """Everything that the file says, with defaults filled in and paths made absolute."""

    data: Path
    threshold: Annotated[float, Meta(gt=0, le=1)] = DEFAULT_THRESHOLD
    workers: Annotated[int, Meta(ge=1, le=1024)] | None = None
    """The most worker processes. Default: one a core."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    http: Http = field(default_factory=Http)
    archive: ArchiveConfig = field(default_factory=ArchiveConfig)
    cluster: ClusterConfig | None = None
    streams: tuple[StreamConfig, ...] = field(default=(), name="stream")
    webhooks: tuple[WebhookConfig, ...] = field(default=(), name="webhook")
    notify: tuple[NotifyConfig, ...] = ()
    layouts: tuple[LayoutConfig, ...] = field(default=(), name="layout")
    dayparts: dict[str, str] = field(default_factory=dict)
    """When each part of the day begins, by its name. Default: the standard ones."""

    @property
    def receivers(self) -> tuple[ReceiverConfig, ...]:
        """All that have a queue in the outbox."""
        return *self.webhooks, *self.notify

    def __post_init__(self) -> None:
        dayparts_of(self.dayparts)
        if len({layout.name for layout in self.layouts}) < len(self.layouts):
            raise ValueError("two [[layout]] sections have one name: give each a name of its own")
        streams = Counter(stream.name for stream in self.streams)
        for section, names in ("stream", streams), ("webhook", Counter(hook.name for hook in self.webhooks)):
            for name, count in names.items():
                if count > 1:
                    raise ValueError(f"two [[{section}]] sections go by {name!r}: give each a name of its own")
        receivers = Counter(receiver.name for receiver in self.receivers)
        for people in self.notify:
            if receivers[people.name] > 1:
                raise ValueError(f"{people.label} shares its name with another section: give each a name of its own")
        for stream in self.streams if self.cluster else ():
            if stream.local_source and not stream.node:
                raise ValueError(
                    f'[[stream]] {stream.name!r}: say which node has this sound card or pipe, as in node = "studio"'
                )

    def layout(self, name: str) -> LayoutConfig:
        by_name = {layout.name: layout for layout in self.layouts}
        if name not in by_name:
            raise UsageError(f"the config has no [[layout]] named {name!r}{suggestion(name, by_name)}")
        return by_name[name]

    def check_named_streams(self, on_record: Iterable[str]) -> None:
        """Refuse a filter that names a stream which neither the config nor the journal knows."""
        streams = {*on_record, *(stream.name for stream in self.streams)}
        for stream in self.streams:
            if stream.same_as and stream.same_as not in streams:
                hint = suggestion(stream.same_as, streams)
                raise UsageError(f"[[stream]] {stream.name!r}, same_as: there is no stream {stream.same_as!r}{hint}")
        for hook in self.receivers:
            for name in hook.streams or ():
                if name not in streams:
                    hint = suggestion(name, streams)
                    raise UsageError(f"{hook.label}, streams: there is no stream {name!r}{hint}")
