"""Following a reference while it sounds, and deciding whether it really does."""
