"""What compiled kernels are made of: the compiler's settings, vectors, the cache and shared arithmetic."""
