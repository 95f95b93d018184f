"""Judging scans against a known truth."""
