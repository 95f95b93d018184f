"""Live audio from networks and sound cards: `listener.Listener` to monitor a stream, and `probe.probe` to try it."""
