"""Writes one token file, with its manifest and its index. A failure leaves the older three as they were."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.files import Progress, is_pipe, open_input, total_size, write_atomically
from mergebook.library.bulk.encoder import CorpusEncoder, IdBlock
from mergebook.library.bulk.manifest import Input, Manifest, manifest_path
from mergebook.library.bulk.megatron import Index, index_path, is_index
from mergebook.tokenizer.core import TokenizerCore
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.reader import Part, Reader

_BLOCKS_PER_FLUSH = 64


def write_flat(
    core: TokenizerCore,
    order: Manifest,
    paths: Sequence[Path],
    output: Path,
    threads: int | None,
    progress: Progress | None = None,
    may_be_empty: bool = False,
) -> Manifest:
    manifest = replace(order, inputs=list(map(Input.of, paths)))
    encoder = CorpusEncoder(core, order.special, order.add_template, order.eot_id, order.dtype, threads)
    reading = Reading(order.format, order.text_field, order.charset, pipes_hold_rows=True)
    blocks = encoder.blocks(_parts(encoder.reader, paths, reading, progress))
    with ExitStack() as stack:
        # They take their places in the opposite order: the ids first, the manifest last.
        manifest_file = None if is_pipe(output) else stack.enter_context(write_atomically(manifest_path(output)))
        index_file = stack.enter_context(write_atomically(index_path(output))) if order.index else None
        ids_file = stack.enter_context(write_atomically(output))
        index = Index(stack.enter_context(TemporaryFile(dir=output.parent)), order.dtype) if order.index else None
        _write_ids(blocks, ids_file, index, manifest)
        if not may_be_empty:
            require_documents(manifest)
        if index and index_file:
            index.write(index_file)
        if manifest_file:
            manifest_file.write(manifest.to_bytes())
            for file in filter(None, (ids_file, index_file, manifest_file)):  # A full disk shows before anything goes.
                file.flush()
                os.fsync(file.fileno())
            remove_companions(output)
    return manifest


def require_documents(manifest: Manifest) -> None:
    if manifest.documents == manifest.null_documents:
        raise Invalid("The input holds no documents, or only nulls, so nothing was written.", "empty_corpus")


def remove_companions(token_file: Path) -> None:
    """Or they would describe other ids than those beside them."""
    manifest_path(token_file).unlink(missing_ok=True)
    if token_file.suffix == ".bin" and is_index(index_path(token_file)):
        index_path(token_file).unlink()


def _parts(reader: Reader, paths: Sequence[Path], reading: Reading, progress: Progress | None) -> Iterator[Part]:
    done, total = 0, total_size(paths)
    for path in paths:
        with open_input(path) as stream:
            for part in reader.parts(reading.source(path, stream)):
                yield part
                if progress:
                    progress("Encoding", done + stream.tell() if total else 0, total)
        done += path.stat().st_size if total else 0


def _write_ids(blocks: Iterator[IdBlock], file: BinaryIO, index: Index | None, manifest: Manifest) -> None:
    for number, block in enumerate(blocks, 1):
        file.write(block.ids.astype(block.ids.dtype.newbyteorder("<"), copy=False).data)
        if index:
            index.add(block.ends + np.int64(manifest.tokens))
        manifest.tokens += len(block.ids)
        manifest.documents += len(block.ends)
        manifest.null_documents += block.nulls
        if number % _BLOCKS_PER_FLUSH == 0:
            # Starts the writing to disk, so that the last wait is short. Pipes and some systems take no such hint.
            with suppress(AttributeError, OSError):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
