"""Encodes a corpus where it lies, on all cores or on a cluster, into files that training loops read."""
