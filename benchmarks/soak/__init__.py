"""A week of one station through the live path, on a simulated clock: `python -m benchmarks.soak`."""
