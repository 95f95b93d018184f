"""Streams that are added by the dashboard, the API or a sheet, and are kept in the journal instead of the config."""
