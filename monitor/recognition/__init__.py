"""The recogniser: from samples to sightings, with no clock and no I/O."""
