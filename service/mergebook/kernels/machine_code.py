"""Keeps compiled kernels on disk, so that a machine compiles each one once.

numba's own cache does not serve a library: its folder is a setting of the whole process, it misses a change to a callee
or a constant in another file, and processes that start together all compile.
"""

import ast
import fcntl
import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, _CacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

Dispatcher = TypeVar("Dispatcher")

_SOURCE_ROOT = Path(__file__).parents[2]
_CHOSEN_BY_CLASS: dict[type, Path] = {}
# Compiling that follows other compiling this closely, in any process, has been announced already.
_ANNOUNCED_SECONDS = 60

# A child that was forked while another thread loaded a kernel would wait for this lock for ever.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


def cache_root() -> Path:
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mergebook", "kernels")
    except RuntimeError:  # The user has no home, so nothing is kept.
        return Path(os.devnull, "kernels")


def keep_on_disk(dispatcher: Dispatcher) -> Dispatcher:
    """Makes a numba function load its machine code if any process has compiled it, and wait if one is doing so."""
    function: Any = dispatcher
    stored = function._cache = _Cache(function.py_func)
    load_or_compile = function.compile

    def in_turn(signature: object) -> object:
        # numba's lock comes first, or two threads could each hold the lock that the other needs.
        with global_compiler_lock, _locked(Path(stored.cache_path, f"{function.__name__}.lock")):
            return load_or_compile(signature)

    function.compile = in_turn
    function._compilation_chain_init_hook = lambda: None  # It imports other packages' plug-ins, as compiling does too.
    return dispatcher


def depends_on(argument_class: type, function: Callable[..., object]) -> None:
    """Kernels that are given this class call this function, although they do not import it."""
    _CHOSEN_BY_CLASS[argument_class] = Path(function.__code__.co_filename)


class _Locator(_CacheLocator):  # type: ignore[misc]
    """A folder for each module, named after all the source that its kernels can depend on."""

    def __init__(self, source: Path) -> None:
        self._source = source

    @classmethod
    def from_function(cls, function: Callable[..., object], source: str) -> Self:
        return cls(Path(source))

    def get_cache_path(self) -> str:
        return str(cache_root() / f"{self._source.stem}-{self.get_source_stamp()}")

    def get_source_stamp(self) -> str:
        return _digest(self._source)[:16]

    def get_disambiguator(self) -> str:
        return "checked" if numba.config.BOUNDSCHECK else "unchecked"


class _Contents(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Contents

    def _index_key(self, signature: Any, codegen: object) -> object:
        """Names the types rather than pickling them, so that reading the index imports no other kind of model."""
        return super()._index_key((str(signature), *_chosen_digests(signature)), codegen)

    def load_overload(self, signature: object, target: object) -> object:
        """numba's own would first import its whole compiler. Machine code needs only the runtime."""
        rtsys.initialize(target)
        loaded = None
        with suppress(OSError):
            try:
                loaded = self._load_overload(signature, target)
            except (EOFError, pickle.UnpicklingError):  # Cut short, as by a power failure.
                for file in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
                    file.unlink()
        if loaded is None:
            _announce_compiling()
        return loaded

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # Then the code lasts as long as the process.
            super().save_overload(signature, compiled)


def _announce_compiling() -> None:
    marker, announced = cache_root() / "compiling", False
    with suppress(OSError):
        announced = marker.exists() and time.time() - marker.stat().st_mtime < _ANNOUNCED_SECONDS
        marker.touch()
    if not announced:
        _announce_once()


@cache
def _announce_once() -> None:
    print(f"Mergebook is compiling kernels, once for this machine. They are kept in {cache_root()}.", file=sys.stderr)


@cache
def _digest(source: Path) -> str:
    """Of a module, and of every module of ours that it imports, however indirectly."""
    text = source.read_bytes()
    digest = hashlib.sha256(text + numba.__version__.encode())
    for imported in _imported_sources(text):
        digest.update(_digest(imported).encode())
    return digest.hexdigest()


def _chosen_digests(argument_types: Iterable[Any]) -> Iterator[str]:
    for argument in argument_types:
        if source := _CHOSEN_BY_CLASS.get(getattr(argument, "instance_class", object)):
            yield _digest(source)
        yield from _chosen_digests(getattr(argument, "types", ()))


def _imported_sources(text: bytes) -> Iterator[Path]:
    before_definitions = text.partition(b"\n\n\n")[0]  # Parsing the rest would slow every start.
    for statement in ast.parse(before_definitions).body:
        if isinstance(statement, ast.ImportFrom) and statement.module and statement.module.startswith("mergebook."):
            origin = _SOURCE_ROOT.joinpath(*statement.module.split("."))
            modules = [origin / name.name for name in statement.names] if origin.is_dir() else [origin]
            yield from (module.with_suffix(".py") for module in modules)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # Where nothing can be saved, there is nothing to wait for.
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(path.open("a"))
            fcntl.flock(file, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, file, fcntl.LOCK_UN)  # Closing is not enough after a fork.
        yield
