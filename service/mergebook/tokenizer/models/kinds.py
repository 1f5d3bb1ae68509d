"""Table -> the model of its kind."""

from mergebook.tokenizer.models.bpe import BytePairModel
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.table import Table


def model_of(table: Table) -> PieceModel:
    return BytePairModel(table)
