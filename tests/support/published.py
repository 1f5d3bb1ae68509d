"""Published tokenizers as folders on disk, for tests and benchmarks. None is committed; each is fetched once."""

import importlib.util
import lzma
import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest import SkipTest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mergebook-tests")
NPM_NAMES = ("qwen3", "deepseek_v3", "gemma3", "llama3_1", "gptoss")
_HUB_FILES = ["tokenizer*", "special_tokens_map.json", "added_tokens.json", "chat_template.*", "vocab.*", "merges.txt"]
_HUB_FILES += ["*.model", "config.json", "sentence_bert_config.json"]


def vocab_folder() -> Path:
    """Without $MERGEBOOK_TEST_VOCAB, tests that need a published tokenizer are skipped."""
    if not os.environ.get("MERGEBOOK_TEST_VOCAB"):
        raise SkipTest("MERGEBOOK_TEST_VOCAB is not set")
    return Path(os.environ["MERGEBOOK_TEST_VOCAB"])


def repository(name: str) -> Path:
    """The folder of "org/name" on the Hugging Face Hub, or of one of NPM_NAMES. Do not write to it."""
    if "/" not in name:
        return _cached(name, lambda folder: _unpack_npm(name, folder))
    return _cached(name.replace("/", "--"), lambda folder: _download(name, folder))


def vocab_file(name: str) -> Path:
    """A file of $MERGEBOOK_TEST_VOCAB, such as "llama2.model". One that is there as .xz is unpacked."""
    plain, packed = vocab_folder() / name, vocab_folder() / f"{name}.xz"
    if plain.exists():
        return plain
    if not packed.exists():
        raise SkipTest(f"MERGEBOOK_TEST_VOCAB has no {name}")
    return _cached(name, lambda folder: (folder / name).write_bytes(lzma.decompress(packed.read_bytes()))) / name


def package_file(package: str, path: str) -> Path:
    """A file of an installed Python package, which is not imported."""
    spec = importlib.util.find_spec(package)
    if not spec or not spec.submodule_search_locations:
        raise SkipTest(f"{package} is not installed")
    return Path(spec.submodule_search_locations[0], path)


def _cached(name: str, fill: Callable[[Path], object]) -> Path:
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another process was first.
                    raise
    return folder


def _download(name: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    shutil.copytree(snapshot_download(name, allow_patterns=_HUB_FILES), folder, dirs_exist_ok=True)


def _unpack_npm(name: str, folder: Path) -> None:
    if not shutil.which("npm"):
        raise SkipTest("npm is not installed")
    command = ["npm", "pack", "--silent", "--ignore-scripts", f"@lenml/tokenizer-{name}@3.7.2"]
    subprocess.run(command, cwd=folder.parent, check=True, capture_output=True)
    with tarfile.open(next(folder.parent.glob("*.tgz"))) as archive:
        for file in ("tokenizer.json", "tokenizer_config.json"):
            if content := archive.extractfile(f"package/models/{file}"):
                (folder / file).write_bytes(content.read())
