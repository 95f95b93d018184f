"""The `[cluster]` section."""

from monitor.config.secrets import Url
from monitor.config.section import Section


class ClusterConfig(Section, frozen=True, kw_only=True):
    servers: tuple[Url, ...]
