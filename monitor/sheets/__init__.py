"""Reading the tables that users bring, as CSV or xlsx."""

from monitor.sheets.table import Row, Sheet, column_key, read_sheet

__all__ = ["Row", "Sheet", "column_key", "read_sheet"]
