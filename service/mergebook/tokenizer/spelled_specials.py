"""Special tokens that the search for added tokens misses, but that WordPiece or Unigram have in their vocabulary.

Normalizing can spell one, as NFKC does with a full-width "<s>". Plain text never gives a special token, so a model
leaves them out. Where they are parsed, tokenizers' ids hold, and the rare text that needs it goes to a second model.
"""

import dataclasses

import numpy as np
from msgspec.structs import replace

from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.added import spells_any
from mergebook.kernels.prepare.one_text import bound
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.prepare.added import AddedTokens
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece


class SpelledSpecials:
    def __init__(self, table: Table, spellings: dict[int, bytes]) -> None:
        self._table, self._spellings = table, spellings
        # A model that skips whitespace takes any for the space that opens a token.
        self._sought = AddedTokens({text.lstrip() or text: AddedToken("", id_) for id_, text in spellings.items()})
        self.occur_in_text = bound(spells_any, self._sought.trie)

    @classmethod
    def of(cls, table: Table) -> "SpelledSpecials | None":
        if isinstance(table.kind, Unigram):
            known = np.flatnonzero(~np.isnan(table.kind.score_array()))
        else:
            known = np.array(table.kind.added_words if isinstance(table.kind, WordPiece) else ())
        space = " " if table.pipeline.stores_spaces else METASPACE
        special = {id_: text.replace(METASPACE, space).encode() for text, id_ in table.special_tokens.items()}
        spellings = {id_: special[id_] for id_ in np.intersect1d(known, [*special]).tolist()}
        return cls(table, spellings) if spellings else None

    def occur_in(self, segments: Segments) -> bool:
        found = self._sought.cut(segments, "parse").added_ids
        return bool(np.count_nonzero(found != PLAIN) > np.count_nonzero(segments.added_ids != PLAIN))

    def as_ordinary(self) -> Table:
        """The table of the second model."""
        table = self._table
        token_bytes, token_ends = table.tokens_with(self._spellings)
        added = (replace(token, special=token.id not in self._spellings) for token in table.pipeline.added_tokens)
        pipeline = replace(table.pipeline, added_tokens=tuple(added))
        return dataclasses.replace(table, token_bytes=token_bytes, token_ends=token_ends, pipeline=pipeline)
