"""The API, the dashboard and the metrics."""
