"""Table -> the model of its kind."""

from mergebook.tokenizer.models.bpe import BytePairModel
from mergebook.tokenizer.models.marked import MarkedModel
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.models.unigram import UnigramModel
from mergebook.tokenizer.models.wordpiece import WordPieceModel
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece


def model_of(table: Table, skips_whitespace: bool) -> PieceModel:
    if isinstance(table.kind, WordPiece):
        return WordPieceModel(table, table.kind, skips_whitespace)
    if isinstance(table.kind, Unigram):
        return UnigramModel(table, table.kind, skips_whitespace)
    if table.pipeline.marks_words or table.pipeline.unknown_id is not None:
        return MarkedModel(table)
    return BytePairModel(table)
