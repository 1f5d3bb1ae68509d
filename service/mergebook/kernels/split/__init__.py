"""Loops that cut text into pieces."""
