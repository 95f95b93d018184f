"""Telling music, speech and other sounds apart, from the spectrum that the recogniser has computed."""
