"""Checking a candidate against the reference's waveform."""
