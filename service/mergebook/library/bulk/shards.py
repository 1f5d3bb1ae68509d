"""A token file for each input, written by a Dask cluster. A second run writes only what is missing or outdated."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from mergebook.files import Progress, write_atomically
from mergebook.library.bulk.flat import remove_companions, require_documents, write_flat
from mergebook.library.bulk.manifest import Input, Manifest, read_manifest
from mergebook.library.bulk.megatron import index_path, is_index
from mergebook.library.cluster import connected, report_as_done

if TYPE_CHECKING:
    from mergebook.library.tokenizer import Tokenizer

SHARD_LIST_SUFFIX = ".shards.json"


def shard_path(output: Path, number: int) -> Path:
    return output.with_stem(f"{output.stem}-{number:05}")


def write_shards(
    tokenizer: "Tokenizer",
    order: Manifest,
    paths: Sequence[Path],
    output: Path,
    scheduler: str,
    progress: Progress | None,
) -> Manifest:
    shards = [shard_path(output, number) for number in range(len(paths))]
    manifests = [_finished(shard, order, path) for shard, path in zip(shards, paths, strict=True)]
    if missing := [number for number, manifest in enumerate(manifests) if manifest is None]:
        with connected(scheduler) as client:
            output.with_suffix(SHARD_LIST_SUFFIX).unlink(missing_ok=True)
            shared = client.submit(_same, tokenizer, pure=False)  # Sent once, not with each task.
            files = [(paths[number].absolute(), shards[number].absolute()) for number in missing]
            futures = [client.submit(_write_shard, shared, order, *pair, pure=False) for pair in files]
            report_as_done(futures, "Encoding", progress)
            for number, manifest in zip(missing, client.gather(futures), strict=True):
                manifests[number] = manifest
    whole = _sum(order, list(filter(None, manifests)), shards)
    require_documents(whole)
    _remove_shards_from(len(shards), output)
    with write_atomically(output.with_suffix(SHARD_LIST_SUFFIX)) as file:
        file.write(whole.to_bytes())
    return whole


def _finished(shard: Path, order: Manifest, path: Path) -> Manifest | None:
    manifest = read_manifest(shard)
    if manifest is None or manifest.order() != replace(order, inputs=[Input.of(path)]):
        return None
    is_whole = shard.is_file() and shard.stat().st_size == manifest.tokens * np.dtype(manifest.dtype).itemsize
    return manifest if is_whole and (not order.index or is_index(index_path(shard))) else None


def _same(tokenizer: "Tokenizer") -> "Tokenizer":
    return tokenizer


def _write_shard(tokenizer: "Tokenizer", order: Manifest, path: Path, shard: Path) -> Manifest:
    """On one thread, since the cluster decides what runs side by side."""
    return write_flat(tokenizer._core.with_own_cache(), order, [path], shard, threads=1, may_be_empty=True)


def _sum(order: Manifest, manifests: list[Manifest], shards: list[Path]) -> Manifest:
    return replace(
        order,
        documents=sum(manifest.documents for manifest in manifests),
        null_documents=sum(manifest.null_documents for manifest in manifests),
        tokens=sum(manifest.tokens for manifest in manifests),
        inputs=[manifest.inputs[0] for manifest in manifests],
        shards=[shard.name for shard in shards],
    )


def _remove_shards_from(first: int, output: Path) -> None:
    """Those of an earlier run with more inputs, which a glob would take for part of this one."""
    for number in count(first):
        shard = shard_path(output, number)
        if read_manifest(shard) is None:
            return
        shard.unlink(missing_ok=True)
        remove_companions(shard)
