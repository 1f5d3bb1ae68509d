"""Reads a corpus as a stream. `reader` gives its documents, and `counting` keeps how often each piece occurs."""
