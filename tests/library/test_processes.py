"""A tokenizer in other threads and processes, and what it leaves alone in its own."""

import json
import multiprocessing
import os
import pickle
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mergebook
from tests.support.api import ADMIN_KEY
from tests.support.texts import random_text

TEXTS = [random_text(random.Random(seed), 20 * seed) for seed in range(40)]
PATIENCE = 300  # A process may have to compile.


def python(script, *arguments, **variables):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    return result


def test_threads_share_one(tokenizer, model_file):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tokenizer.encode, TEXTS * 8)) == mergebook.load(model_file).encode_batch(TEXTS) * 8


def test_a_pickle_is_the_model_alone(tokenizer, model_file):
    unused = pickle.dumps(mergebook.load(model_file))
    expected = tokenizer.encode_batch(TEXTS)
    assert pickle.dumps(tokenizer) == unused
    assert pickle.loads(unused).encode_batch(TEXTS) == expected
    assert pickle.loads(unused) is pickle.loads(unused)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool(tokenizer, method):
    expected = tokenizer.encode_batch(TEXTS)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(tokenizer.encode, TEXTS).get(PATIENCE) == expected
        assert pool.apply_async(tokenizer.encode_batch, [TEXTS]).get(PATIENCE) == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_encodes(tokenizer):
    expected, done = tokenizer.encode_batch(TEXTS), threading.Event()

    def keep_encoding():
        long = "".join(TEXTS) * 20
        while not done.is_set():
            tokenizer.count(long)

    def check():
        sys.exit(tokenizer.encode_batch(TEXTS) != expected)

    busy = threading.Thread(target=keep_encoding)
    busy.start()
    children = [multiprocessing.get_context("fork").Process(target=check, daemon=True) for _ in range(8)]
    try:
        for child in children:
            child.start()
    finally:
        done.set()
    for worker in [busy, *children]:
        worker.join(PATIENCE)
    assert [child.exitcode for child in children] == [0] * 8


IN_DATASETS = """
import json, sys, datasets, mergebook
tokenizer = mergebook.load(sys.argv[1])
rows = datasets.Dataset.from_dict({"text": json.load(open(sys.argv[2]))})
def encode(batch):
    return {"ids": tokenizer.encode_batch(batch["text"])}
before = datasets.fingerprint.Hasher.hash(encode)
mapped = rows.map(encode, batched=True, num_proc=2)
tokenizer.encode("Use must not change the hash.")
print(json.dumps([list(mapped["ids"]), before, datasets.fingerprint.Hasher.hash(encode)]))
print(datasets.fingerprint.Hasher.hash(tokenizer))
"""


def test_datasets_maps_in_two_processes_with_a_stable_fingerprint(tokenizer, model_file, tmp_path):
    from datasets.fingerprint import Hasher

    (tmp_path / "texts").write_text(json.dumps(TEXTS))
    output = python(IN_DATASETS, model_file, tmp_path / "texts", HF_HOME=str(tmp_path), HF_HUB_OFFLINE="1").stdout
    result, hashed_there = output.splitlines()
    ids, before, after = json.loads(result)
    assert (ids, before) == (tokenizer.encode_batch(TEXTS), after)
    assert Hasher.hash(tokenizer) == hashed_there
    assert Hasher.hash(mergebook.train(texts=["abab"], vocab_size=257)) != hashed_there


def test_dask(tokenizer, model_file):
    import dask.bag
    from dask.distributed import Client

    with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None):
        rows = dask.bag.from_sequence(TEXTS, npartitions=4).map_partitions(tokenizer.encode_batch).compute()
    assert rows == tokenizer.encode_batch(TEXTS)
    assert dask.base.tokenize(tokenizer, ensure_deterministic=True) == dask.base.tokenize(mergebook.load(model_file))


AS_A_GUEST = """
import sys
def loaded(*names):
    return [name for name in names if name in sys.modules]
import mergebook
assert loaded("msgspec", "urllib3", "numpy") == []
mergebook.Client().encode("base", "a")
assert loaded("numpy", "numba", "click") == []

import gc, logging, multiprocessing, os, random, signal, threading, warnings
import numba.core.entrypoints, numpy
numba.core.entrypoints.init_all()  # Other packages that plug into numba may change what they like.
def state():
    return {
        "environment": dict(os.environ),
        "numba": {name: value for name, value in vars(numba.config).items() if name.isupper()},
        "signals": list(map(signal.getsignal, signal.valid_signals())),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "warnings": list(warnings.filters),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist(), numpy.geterr()),
        "interpreter": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getswitchinterval()),
        "process": (os.getcwd(), sys.path[:], multiprocessing.get_start_method(True), threading.enumerate()),
    }
before = state()
trained = mergebook.train(texts=["abab"], vocab_size=257)
for tokenizer in (trained, mergebook.load("base"), mergebook.load(sys.argv[1])):
    tokenizer.decode_batch(tokenizer.encode_batch(["the cat " * 40_000] * 8))
    tokenizer.chunk("the cat sat", 4)
changed = {name: (before[name], value) for name, value in state().items() if value != before[name]}
assert not changed, changed
assert loaded("flask", "werkzeug", "sqlalchemy", "gunicorn", "click") == []
"""


def test_it_imports_little_and_changes_nothing(served, model_file, cache_with_kernels):
    python(AS_A_GUEST, model_file, MERGEBOOK_URL=served.url, MERGEBOOK_KEY=ADMIN_KEY, XDG_CACHE_HOME=cache_with_kernels)
