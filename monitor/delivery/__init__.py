"""Sending the journal's events to webhooks."""
