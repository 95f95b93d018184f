"""Finding which stretch of which reference a stream holds."""
