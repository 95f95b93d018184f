"""The monitor: everything but storage."""
