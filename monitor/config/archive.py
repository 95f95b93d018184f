"""The `[archive]` section."""

from monitor.config.section import Section


class ArchiveConfig(Section, frozen=True, kw_only=True):
    enabled: bool = True
