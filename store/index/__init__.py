"""The catalogue's references, inverted index and models, in LMDB."""
