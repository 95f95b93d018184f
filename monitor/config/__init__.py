"""The config file: its sections as frozen structs, and the one way to load it."""

from monitor.config.loading import load_config
from monitor.config.root import Config

__all__ = ["Config", "load_config"]
