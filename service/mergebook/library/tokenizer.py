"""The public tokenizer: a small class of Python values over the core that the routes use."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from msgspec import Struct

from mergebook.answers.tokens import Chunk
from mergebook.errors import Invalid
from mergebook.files import write_atomically
from mergebook.kernels.arrays import Ints, Longs
from mergebook.library.lists import FEW_IDS, Ids, as_ids, as_lists
from mergebook.tokenizer import chunks
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.options import Chunking, Counting, Decoding, Encoding, Truncating, Unit
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.readable import as_text, readable_forms
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.validation import checked

Errors = Literal["replace", "strict"]

# A pool pickles the tokenizer anew for each task, so a process keeps those that it unpickled last.
KEPT_UNPICKLED = 4


class Tokens(Struct):
    """What `encode` gives when `offsets` or `tokens` are asked for. The one that was not is empty."""

    ids: list[int]
    offsets: list[tuple[int, int]] = []
    tokens: list[str] = []


class Tokenizer:
    """One version of a model, from `mergebook.load` or `mergebook.train`.

    Threads may share it, and it may be pickled or used after a fork. Options mean what they do in the HTTP API.
    """

    def __init__(self, definition: Definition, model_id: str | None = None, merge_counts: Longs | None = None) -> None:
        self._definition, self._model_id, self._merge_counts = definition, model_id, merge_counts

    @property
    def model_id(self) -> str | None:
        """`team/name@version`, pinned at load; None unless it came from a server."""
        return self._model_id

    @property
    def fingerprint(self) -> str:
        """Equal for equal models, wherever they came from."""
        return self._definition.fingerprint

    @property
    def vocab_size(self) -> int:
        """One more than the highest id."""
        return self._definition.table.vocab_size

    @property
    def special_tokens(self) -> dict[str, int]:
        """The id of each special token."""
        return dict(self._definition.table.special_tokens)

    @overload
    def encode(self, text: str, *, special: Special = ..., add_template: bool = ...) -> list[int]: ...
    @overload
    def encode(
        self, text: str, *, special: Special = ..., add_template: bool = ..., offsets: Unit, tokens: bool = ...
    ) -> Tokens: ...
    @overload
    def encode(
        self, text: str, *, special: Special = ..., add_template: bool = ..., tokens: Literal[True]
    ) -> Tokens: ...
    def encode(
        self,
        text: str,
        *,
        special: Special = "text",
        add_template: bool = False,
        offsets: Unit | None = None,
        tokens: bool = False,
    ) -> list[int] | Tokens:
        """The ids of a text. With `offsets` or `tokens`, each id's span or readable form comes too."""
        if offsets or tokens:
            options = checked(Encoding, special=special, add_template=add_template, offsets=offsets, tokens=tokens)
            return self._described(_one_text(text), options)
        ids = self._ids(text, special, add_template)
        return ids.tolist() if len(ids) < FEW_IDS else as_lists(Batch.of_one(ids), self.vocab_size)[0]

    def encode_to_numpy(self, text: str, *, special: Special = "text", add_template: bool = False) -> Ints:
        """The ids as an int32 array, with no Python list on the way."""
        # The core's array is a view of memory that is sized for the worst case, which a dataset should not keep.
        return self._ids(text, special, add_template).copy()

    def encode_batch(
        self, texts: Iterable[str], *, special: Special = "text", add_template: bool = False
    ) -> list[list[int]]:
        """The ids of each text, encoded on all cores."""
        checked(Counting, special=special, add_template=add_template)
        return as_lists(self._core.encode_batch(_many_texts(texts), special, add_template), self.vocab_size)

    def count(self, text: str, *, special: Special = "text", add_template: bool = False) -> int:
        """How many ids `encode` would give."""
        return len(self._ids(text, special, add_template))

    def decode(self, ids: Ids, *, skip_special: bool = False, errors: Errors = "replace") -> str:
        """The text of some ids. Bytes that are not UTF-8 become U+FFFD, or with "strict" an error."""
        return self.decode_batch([ids], skip_special=skip_special, errors=errors)[0]

    def decode_batch(
        self, lists: Iterable[Ids], *, skip_special: bool = False, errors: Errors = "replace"
    ) -> list[str]:
        """The text of each list of ids."""
        if checked(Decoding, skip_special=skip_special, errors=errors).errors == "base64":
            raise Invalid("For the bytes themselves, use `decode_bytes`.")
        rows = list(map(as_ids, lists))
        if not rows:
            return []
        decoded = self._core.decode_batch(
            Batch(np.concatenate(rows), np.cumsum(list(map(len, rows)), dtype=np.int32)), skip_special
        )
        return [as_text(data, errors, row if len(rows) > 1 else None)[0] for row, data in enumerate(decoded)]

    def decode_bytes(self, ids: Ids, *, skip_special: bool = False) -> bytes:
        """The exact bytes of some ids, whether or not they are UTF-8."""
        return self._core.decode(as_ids(ids), checked(Decoding, skip_special=skip_special).skip_special)

    def truncate(self, text: str, max_tokens: int, *, keep: Literal["start", "end"] = "start") -> str:
        """As much of a text as fits `max_tokens`, without cutting a character."""
        options = checked(Truncating, max_tokens=max_tokens, keep=keep)
        return chunks.truncate(self._core, _one_text(text), options.max_tokens, options.keep).text

    def chunk(self, text: str, max_tokens: int, *, overlap: int = 0) -> list[Chunk]:
        """A text in slices that each fit `max_tokens`, cut at a paragraph, sentence or word end when one is near."""
        options = checked(Chunking, max_tokens=max_tokens, overlap=overlap)
        return chunks.chunk(self._core, _one_text(text), options.max_tokens, options.overlap)

    def save(self, path: str | os.PathLike[str], format: str = "mergebook") -> None:
        """Writes the file that `mergebook export` would. A format that would give other ids is refused."""
        from mergebook import formats  # Slow to import, and a model from a server needs none of it.

        data = formats.write(self._definition, format, self._merge_counts).data
        with write_atomically(Path(path).expanduser()) as stream:
            stream.write(data)

    def __repr__(self) -> str:
        return f"<mergebook.Tokenizer {self.model_id or self.fingerprint[:12]}, {self.vocab_size:,} ids>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Only what the model is, never its caches, so that `datasets` and Dask hash it the same every time."""
        counts = None if self._merge_counts is None else self._merge_counts.astype("<i8").tobytes()
        return _unpickle, (self._definition.to_bytes(), self._model_id, counts)

    @cached_property
    def _core(self) -> TokenizerCore:
        """Not built at once, so that a model which is only trained and saved compiles no encoder."""
        return TokenizerCore(self._definition)

    def _ids(self, text: str, special: Special, add_template: bool) -> Ints:
        if special != "text" or add_template is not False:  # Checking the defaults would double a short text's time.
            checked(Counting, special=special, add_template=add_template)
        return self._core.encode(text if type(text) is str else _one_text(text), special, add_template)

    def _described(self, text: str, options: Encoding) -> Tokens:
        unit = options.offsets or "bytes"
        batch, spans = encode_with_offsets(self._core, [text], unit, options.special, options.add_template)
        described = Tokens(batch.ids.tolist())
        if options.offsets:
            described.offsets = list(zip(*spans.T.tolist(), strict=True))
        if options.tokens:
            forms = readable_forms(self._definition.table, set(described.ids))
            described.tokens = [forms[id_] for id_ in described.ids]
        return described


def _one_text(text: object, what: str = "The text") -> str:
    if not isinstance(text, str):
        raise Invalid(f"{what} must be a str, not {type(text).__name__}.")
    return text


def _many_texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str):
        raise Invalid("`encode_batch` takes a list of texts. For one text, use `encode`.")
    texts = list(given)
    return texts if set(map(type, texts)) <= {str} else list(each_text(texts))  # The first is far quicker.


def each_text(texts: Iterable[object]) -> Iterator[str]:
    return (text if type(text) is str else _one_text(text, f"Text {number}") for number, text in enumerate(texts))


def _unpickle(definition: bytes, model_id: str | None, merge_counts: bytes | None) -> Tokenizer:
    return _kept_or_made(definition, model_id, merge_counts)


@lru_cache(KEPT_UNPICKLED)
def _kept_or_made(definition: bytes, model_id: str | None, merge_counts: bytes | None) -> Tokenizer:
    counts = None if merge_counts is None else np.frombuffer(merge_counts, "<i8")
    return Tokenizer(Definition.from_bytes(definition), model_id, counts)
