"""Reads a corpus as a stream, and keeps only how often each piece occurs."""
