"""What every other package may use: samples, intervals, instants, secrets, logs and the process pool."""
