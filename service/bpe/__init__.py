"""Byte-pair encoding: the algorithms, with no knowledge of HTTP or SQL."""
