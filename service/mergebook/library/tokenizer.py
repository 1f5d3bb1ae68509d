"""The public tokenizer: a small class of Python values over the core that the routes use."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import numpy as np
from msgspec import Struct

from mergebook.answers.tokens import Chunk
from mergebook.answers.vocabulary import NewToken
from mergebook.errors import Invalid
from mergebook.files import Files, Progress, write_atomically
from mergebook.kernels.arrays import Ints, Longs
from mergebook.library.arguments import Choices, ChunkChoices, chat_among, input_of, many_texts, one_text
from mergebook.library.lists import FEW_IDS, Ids, as_batch, as_ids, as_lists
from mergebook.settings import usable_cores
from mergebook.tokenizer import chunks
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.chat.request import ChatFields, Message
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.decoder import DecodeStream
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.inputs import encode_input
from mergebook.tokenizer.options import Chunking, Counting, Decoding, Truncating, Unit
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.readable import as_text, readable_forms
from mergebook.tokenizer.texts import as_str
from mergebook.training import lineage
from mergebook.validation import checked

if TYPE_CHECKING:
    from mergebook.library.bulk.manifest import Manifest

Errors = Literal["replace", "strict"]

# A pool pickles the tokenizer anew for each task, so a process keeps those that it unpickled last.
KEPT_UNPICKLED = 4


class Tokens(Struct):
    """What `encode` gives when more than ids are asked for. What was not asked for is empty."""

    ids: list[int]
    offsets: list[tuple[int, int]] = []
    tokens: list[str] = []
    type_ids: list[int] = []
    rendered: str = ""
    unknown: int = 0  # How many of the ids are the model's unknown token.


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

    @property
    def roles(self) -> dict[str, str]:
        """The token for each role, such as "eos", whether stated or assumed."""
        return dict(self._definition.roles)

    @property
    def max_length(self) -> int | None:
        """The most ids that the model takes, if its files said."""
        return self._definition.configuration.max_length

    @overload
    def encode(self, text: str = ..., **options: Unpack[Choices]) -> list[int]: ...
    @overload
    def encode(
        self,
        text: str = ...,
        *,
        text_pair: str = ...,
        offsets: Unit = ...,
        tokens: Literal[True] = ...,
        rendered: Literal[True] = ...,
        **options: Unpack[Choices],
    ) -> Tokens: ...
    def encode(self, text: str | None = None, **options: Any) -> list[int] | Tokens:
        """The ids of a text, or of `messages`. `offsets`, `tokens`, `text_pair` and `rendered` make it give more."""
        if not options:
            return self._listed(self.encode_to_numpy(text))
        given, checked_options = input_of(text, options)
        encoded = encode_input(self._core, given, checked_options, checked_options.offsets)
        described = Tokens(self._listed(encoded.batch.ids), unknown=self._core.count_unknown(encoded.batch.ids) or 0)
        if encoded.spans is not None:
            described.offsets = list(zip(*encoded.spans.T.tolist(), strict=True))
        if encoded.type_ids is not None:
            described.type_ids = encoded.type_ids.tolist()
        if checked_options.tokens:
            forms = readable_forms(self._definition.table, set(described.ids))
            described.tokens = [forms[id_] for id_ in described.ids]
        if options.get("rendered"):
            described.rendered = as_str(encoded.texts[0])
        asks_for_more = checked_options.offsets or checked_options.tokens or encoded.type_ids is not None
        return described if asks_for_more or options.get("rendered") else described.ids

    def encode_to_numpy(self, text: str | None = None, **options: Unpack[Choices]) -> Ints:
        """The ids as an int32 array, with no Python list on the way."""
        if not options and type(text) is str:  # Checking the defaults would double a short text's time.
            return self._core.encode(text)
        return self._ids(text, options)

    def encode_batch(
        self, texts: Iterable[str], *, special: Special = "text", add_template: bool = False
    ) -> list[list[int]]:
        """The ids of each text, encoded on all cores."""
        checked(Counting, special=special, add_template=add_template)
        groups = self._core.encode_groups(many_texts(texts), special, add_template, usable_cores())
        return as_lists(groups, self.vocab_size)  # Meanwhile the threads go on with later groups.

    def encode_files(
        self, files: Files, output: str | os.PathLike[str], *, progress: Progress | None = None, **options: Any
    ) -> "Manifest":
        """Writes the ids of a corpus to one token file, on all cores. `options` are those of `encode --flat`."""
        from mergebook.library.bulk.files import FileEncoding, encode_files

        return encode_files(self, files, Path(output).expanduser(), checked(FileEncoding, **options), progress)

    def count(self, text: str | None = None, *, text_pair: str | None = None, **options: Unpack[Choices]) -> int:
        """How many ids `encode` would give."""
        return len(self._ids(text, options if text_pair is None else {**options, "text_pair": text_pair}))

    def decode(self, ids: Ids, *, skip_special: bool = False, errors: Errors = "replace") -> str:
        """The text of some ids. Bytes that are not UTF-8 become U+FFFD, or with "strict" an error."""
        return self.decode_batch([ids], skip_special=skip_special, errors=errors)[0]

    def decode_batch(
        self, lists: Iterable[Ids], *, skip_special: bool = False, errors: Errors = "replace"
    ) -> list[str]:
        """The text of each list of ids."""
        if checked(Decoding, skip_special=skip_special, errors=errors).errors == "base64":
            raise Invalid("For the bytes themselves, use `decode_bytes`.")
        rows = list(lists)
        if not rows:
            return []
        decoded = self._core.decode_batch(as_batch(rows), skip_special)
        return [as_text(data, errors, row if len(rows) > 1 else None)[0] for row, data in enumerate(decoded)]

    def decode_bytes(self, ids: Ids, *, skip_special: bool = False) -> bytes:
        """The exact bytes of some ids, whether or not they are UTF-8."""
        return self._core.decode(as_ids(ids), checked(Decoding, skip_special=skip_special).skip_special)

    def decode_stream(self, previous_ids: Ids = (), *, skip_special: bool = False) -> DecodeStream:
        """For ids that come one at a time: its `step(id)` gives the text that each adds after `previous_ids`."""
        stream = DecodeStream(self._core.decoder, checked(Decoding, skip_special=skip_special).skip_special)
        for id_ in as_ids(previous_ids).tolist():
            stream.step(id_)
        return stream

    @overload
    def truncate(
        self,
        text: str,
        max_tokens: int | None = ...,
        *,
        keep: Literal["start", "end"] = ...,
        special: Special = ...,
        add_template: bool = ...,
    ) -> str: ...
    @overload
    def truncate(
        self, *, max_tokens: int | None = ..., special: Special = ..., **chat: Unpack[ChatFields]
    ) -> list[Message]: ...
    def truncate(self, text: str | None = None, max_tokens: int | None = None, **options: Any) -> str | list[Message]:
        """As much of a text as fits `max_tokens`, without cutting a character; or the newest `messages` that fit."""
        chat, others = chat_among(options, text)
        limits = checked(Truncating, max_tokens=max_tokens, **others)
        if chat:
            from mergebook.tokenizer.chat.truncation import truncate_chat  # Only a chat needs Jinja.

            return truncate_chat(self._core, chat, limits.special, chunks.max_tokens_of(self._core, limits))[0]
        return as_str(chunks.truncate(self._core, one_text(text), limits)[0])

    @overload
    def chunk(self, text: str, max_tokens: int | None = ..., **options: Unpack[ChunkChoices]) -> list[Chunk]: ...
    @overload
    def chunk(
        self, text: list[str], max_tokens: int | None = ..., **options: Unpack[ChunkChoices]
    ) -> list[list[Chunk]]: ...
    def chunk(
        self, text: str | list[str], max_tokens: int | None = None, **options: Unpack[ChunkChoices]
    ) -> list[Chunk] | list[list[Chunk]]:
        """A text, or each of a list, in slices that fit `max_tokens`, by default the model's maximum length."""
        chunking = checked(Chunking, max_tokens=max_tokens, **options)
        if isinstance(text, list | tuple):
            return chunks.chunk(self._core, many_texts(text), chunking)
        return chunks.chunk(self._core, [one_text(text)], chunking)[0]

    def amend(self, **changes: Any) -> "Tokenizer":
        """A tokenizer with another `chat_template`, `roles` or `max_length`, or with more `special_tokens`."""
        from mergebook.formats.amending import Amendment, amend

        return Tokenizer(amend(self._definition, checked(Amendment, **changes)), merge_counts=self._merge_counts)

    def new_tokens(self, base: "Tokenizer") -> list[NewToken]:
        """The tokens that extending `base` added, each with the base's ids for it, to initialise embeddings from."""
        table = self._definition.table
        return lineage.new_tokens(table, base._core, lineage.new_ids(table, base._definition.table))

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

    def _ids(self, text: str | None, options: Mapping[str, Any]) -> Ints:
        if not options:
            return self._core.encode(one_text(text))
        return encode_input(self._core, *input_of(text, options)).batch.ids

    def _listed(self, ids: Ints) -> list[int]:
        return ids.tolist() if len(ids) < FEW_IDS else as_lists([Batch.of_one(ids)], self.vocab_size)[0]


def _unpickle(definition: bytes, model_id: str | None, merge_counts: bytes | None) -> Tokenizer:
    return _kept_or_made(definition, model_id, merge_counts)


@lru_cache(KEPT_UNPICKLED)
def _kept_or_made(definition: bytes, model_id: str | None, merge_counts: bytes | None) -> Tokenizer:
    counts = None if merge_counts is None else np.frombuffer(merge_counts, "<i8")
    return Tokenizer(Definition.from_bytes(definition), model_id, counts)
