"""Loops that find added tokens and normalize text."""
