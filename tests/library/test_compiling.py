"""The cache of machine code, tried with one small kernel."""

import os
import shutil
import subprocess
import sys

from tests.support.server import ROOT

CALL_A_KERNEL = """
import numpy as np
from mergebook.kernels.finish.lists import fill_rows
rows, seven = [], 7
fill_rows(id(rows), np.zeros(2, np.int32), np.array([2], np.int32), np.array([id(seven)]))
assert rows == [[7, 7]]
print(sum(fill_rows.stats.cache_misses.values()))
"""


def start_together(count, cache):
    """How often the kernel was compiled, and how often that was announced."""
    command, variables = [sys.executable, "-c", CALL_A_KERNEL], os.environ | {"XDG_CACHE_HOME": str(cache)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, env=variables, **pipes) for _ in range(count)]
    outputs, errors = zip(*(process.communicate() for process in processes), strict=True)
    assert not any(process.returncode for process in processes), errors
    return sum(map(int, outputs)), "".join(errors).count("is compiling")


def test_eight_processes_compile_once_and_damage_heals(tmp_path):
    assert start_together(8, tmp_path) == (1, 1)
    [code] = tmp_path.rglob("*.nbc")
    code.write_bytes(code.read_bytes()[:100])
    assert start_together(2, tmp_path)[0] == 1


def test_a_change_to_a_module_that_a_kernel_imports_compiles_it_again(tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "service/mergebook", tmp_path / "mergebook", ignore=shutil.ignore_patterns("web"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert start_together(1, tmp_path / "cache")[0] == 1
    for module, compiled in (("settings.py", 0), ("kernels/arrays.py", 1)):
        with (package / module).open("a") as file:
            file.write("A_NEW_CONSTANT = 1\n")
        assert start_together(1, tmp_path / "cache")[0] == compiled


def test_with_nowhere_to_write_the_code_lasts_for_the_process(tmp_path):
    (tmp_path / "file").touch()
    assert start_together(1, tmp_path / "file") == (1, 1)
