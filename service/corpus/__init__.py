"""Reads a corpus as a stream, and keeps only how often each piece occurs."""

from service.bpe.tally import Tally
from service.compression import decompressed
from service.corpus.counting import count_sources, count_texts
from service.corpus.limits import Limits
from service.corpus.source import Source

__all__ = ["Limits", "Source", "Tally", "count_sources", "count_texts", "decompressed"]
