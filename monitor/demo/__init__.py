"""A station, a catalogue, the daemon and a webhook receiver, all synthetic and all local."""
