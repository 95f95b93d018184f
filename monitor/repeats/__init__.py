"""Finding where some audio repeats in the recorded air, from the air's words alone."""
