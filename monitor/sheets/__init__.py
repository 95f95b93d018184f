"""Reading the tables that users bring, as text or as a workbook."""

from monitor.sheets.table import Sheet, SheetPlace, SheetRow, Table, column_key, listed_places, read_sheet

__all__ = ["Sheet", "SheetPlace", "SheetRow", "Table", "column_key", "listed_places", "read_sheet"]
