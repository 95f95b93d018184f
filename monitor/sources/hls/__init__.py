"""HTTP Live Streaming."""
