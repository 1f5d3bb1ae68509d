"""Slices of a text that fit a token budget.

Token counts are neither additive nor monotone, so the tokens of the text only suggest a cut. The count of every
slice that is returned has been proved.
"""

from mergebook.tokenizer.chunks.budget import max_tokens_of
from mergebook.tokenizer.chunks.chunking import chunk, chunk_rounds
from mergebook.tokenizer.chunks.truncation import truncate

__all__ = ["chunk", "chunk_rounds", "max_tokens_of", "truncate"]
