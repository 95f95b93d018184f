"""Reading the tables that users bring, as CSV or xlsx."""

from monitor.sheets.table import Sheet, SheetRow, column_key, read_sheet

__all__ = ["Sheet", "SheetRow", "column_key", "read_sheet"]
