"""The one query layer, which the command line, the reports, the API and the pages share."""

from monitor.queries.filter import Filter, Window
from monitor.queries.plays import Page, Selection

__all__ = ["Filter", "Page", "Selection", "Window"]
