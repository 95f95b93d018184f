"""Fitting the methods to audio."""
