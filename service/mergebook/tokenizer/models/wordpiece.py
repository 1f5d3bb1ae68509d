"""WordPiece: the longest token that fits, from left to right."""

from mergebook.kernels.arrays import as_array
from mergebook.kernels.models.wordpiece import WordPieces
from mergebook.kernels.trie import find_node
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import WordPiece
from mergebook.tokenizer.trie import trie_of


class WordPieceModel(PieceModel):
    def __init__(self, table: Table, kind: WordPiece, skips_whitespace: bool) -> None:
        super().__init__(table, skips_whitespace)
        left_out = {token.id for token in table.pipeline.added_tokens}.difference(kind.added_words)
        left_out.update(table.special_tokens.values())
        trie = trie_of({token: id_ for id_, token in table.tokens().items() if id_ not in left_out})
        continuing = find_node(trie, as_array(table.pipeline.continuing_prefix.encode()))
        by_character = table.pipeline.symbols == "characters"
        self.tables = WordPieces(trie, continuing, self.widths, kind.max_word_chars, by_character, skips_whitespace)

    def new_work(self, piece_bytes: int) -> None:
        return None
