"""Loops that work on ids: offsets, cuts, decoding and JSON."""
