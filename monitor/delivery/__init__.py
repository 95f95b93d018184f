"""Sending the journal's events to webhooks and to people."""
