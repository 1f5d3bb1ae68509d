"""Slices of a text that fit a token budget.

Token counts are neither additive nor monotone, so the tokens of the text only suggest a cut. Every slice that is
returned has been encoded alone.
"""

from mergebook.tokenizer.chunks.budget import max_tokens_of
from mergebook.tokenizer.chunks.chunking import chunk
from mergebook.tokenizer.chunks.truncation import truncate

__all__ = ["chunk", "max_tokens_of", "truncate"]
