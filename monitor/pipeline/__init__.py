"""Driving the recogniser over live, recorded and uploaded audio, and putting its sightings in time."""
