"""The second stage: patterns cut the text into pieces."""
