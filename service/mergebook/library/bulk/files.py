"""`Tokenizer.encode_files`: checks what is asked, before any work, and has it written here or on a cluster."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from mergebook.errors import Invalid
from mergebook.files import Files, Progress, expand_paths, is_pipe
from mergebook.library.bulk.encoder import IdType
from mergebook.library.bulk.flat import write_flat
from mergebook.library.bulk.manifest import Manifest, manifest_path, read_manifest
from mergebook.library.bulk.megatron import index_path
from mergebook.library.bulk.shards import SHARD_LIST_SUFFIX, write_shards
from mergebook.tokenizer.options import Counting
from mergebook.training.corpus.naming import Format

if TYPE_CHECKING:
    from mergebook.library.tokenizer import Tokenizer

_AS_GIVEN = "special", "add_template", "index", "format", "text_field", "charset"


class FileEncoding(Counting, kw_only=True):
    eot: str | int | None = None
    dtype: IdType | None = None
    index: bool = False
    format: Format | None = None
    text_field: str | None = None
    charset: str | None = None
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    scheduler: str | None = None


def encode_files(
    tokenizer: "Tokenizer", files: Files, output: Path, options: FileEncoding, progress: Progress | None
) -> Manifest:
    order = Manifest(
        model_id=tokenizer.model_id,
        fingerprint=tokenizer.fingerprint,
        vocab_size=tokenizer.vocab_size,
        dtype=options.dtype or ("uint16" if tokenizer.vocab_size <= 1 << 16 else "uint32"),
        eot_id=_end_of_text_id(tokenizer, options.eot),
        **{name: getattr(options, name) for name in _AS_GIVEN},
    )
    paths = expand_paths(files)
    if options.scheduler:
        if any(map(is_pipe, paths)) or (is_pipe(output) and not output.is_dir()):
            raise Invalid("A cluster reads and writes files, not pipes.")
        if output.is_dir() or not output.suffix:
            output.mkdir(exist_ok=True)
            output /= "tokens.bin"
    if options.index and (output.suffix != ".bin" or is_pipe(output)):
        raise Invalid("Megatron finds an index only beside a file whose name ends in .bin.")
    paths = _without_outputs(paths, output)
    if options.scheduler:
        return write_shards(tokenizer, order, paths, output, options.scheduler, progress)
    return write_flat(tokenizer._core, order, paths, output, options.threads, progress)


def _end_of_text_id(tokenizer: "Tokenizer", choice: str | int | None) -> int | None:
    if isinstance(choice, str) and choice in tokenizer.special_tokens:
        return tokenizer.special_tokens[choice]
    if choice == "none":
        return None
    if re.fullmatch("[0-9]{1,10}", str(choice)):
        tokenizer.decode_bytes([int(str(choice))])  # Refuses a stray id.
        return int(str(choice))
    role_ids = tokenizer._definition.role_ids
    if choice is None and (found := role_ids.get("eos", role_ids.get("sep"))) is not None:
        return found
    missing = "end-of-text token" if choice is None else f"special token {choice}"
    name = tokenizer.model_id or "The model"
    raise Invalid(f"{name} has no {missing}. Set `eot` to one of its special tokens, an id, or `none`.")


def _without_outputs(paths: list[Path], output: Path) -> list[Path]:
    """A second run over a folder must not encode the first one's result, and no run may overwrite its input."""
    if is_pipe(output):
        return paths
    folder = output.parent.resolve()
    kept = [path for path in paths if path.parent.resolve() != folder or not _is_result(path)]
    written = {path.resolve() for path in (output, manifest_path(output), index_path(output))}
    if overwritten := next((path for path in kept if path.resolve() in written), None):
        raise Invalid(f"{overwritten} is among the inputs, and would be overwritten. Move it, or name another output.")
    return kept


def _is_result(path: Path) -> bool:
    token_file = {".json": path.with_suffix(""), ".idx": path.with_suffix(".bin")}.get(path.suffix, path)
    return path.name.endswith(SHARD_LIST_SUFFIX) or read_manifest(token_file) is not None
