"""Deciding which of the tracked references were on the air."""
