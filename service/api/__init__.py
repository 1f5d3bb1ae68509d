"""The HTTP API: the only Flask code."""
