"""Loops that turn a new piece into ids."""
