"""The one query layer, which the command line, the reports, the API and the pages share."""

from monitor.queries.filter import Filter
from monitor.queries.plays import Selection, SelectionPage

__all__ = ["Filter", "Selection", "SelectionPage"]
