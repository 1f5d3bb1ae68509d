"""Loops that count pieces and learn merges."""
