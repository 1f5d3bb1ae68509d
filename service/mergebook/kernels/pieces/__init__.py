"""Loops that every kind of model shares, from pieces to ids through the cache."""
