"""Storage: the index in LMDB and the journal in SQLite. Nothing here imports `monitor`."""
