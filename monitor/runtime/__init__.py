"""The parts of a running monitor: worker processes, their status, and the journal's intake."""
