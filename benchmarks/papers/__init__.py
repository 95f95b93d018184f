"""The experiments of the two papers, on the broadcast benchmark's test music."""
