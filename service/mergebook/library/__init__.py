"""Tokenizers inside the user's own process: what `mergebook.load` and `mergebook.train` give."""
