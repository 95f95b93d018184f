"""The running monitor: worker processes that listen, and a main process that keeps the books."""
