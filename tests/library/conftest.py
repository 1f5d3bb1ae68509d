import pytest

import mergebook
from mergebook.kernels.machine_code import cache_root
from tests.support.api import ADMIN_KEY
from tests.support.server import Server

CORPUS = ["the cat sat on the mat, and the rat ate the hat. " * 3, "naïve 你好你好 naïve"]


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A client of a real server that has `local/base@1`."""
    with (
        Server(tmp_path_factory.mktemp("library"), admin_key=ADMIN_KEY) as server,
        mergebook.Client(server.url, ADMIN_KEY) as client,
    ):
        client.train("base", texts=CORPUS, vocab_size=280, special_tokens=["<|end|>"])
        yield client


@pytest.fixture(scope="session")
def model_file(served, tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "base.mergebook.json"
    file.write_bytes(served.export("base@1"))
    return file


@pytest.fixture
def tokenizer(model_file):
    return mergebook.load(model_file)


@pytest.fixture
def cache_with_kernels(tmp_path):
    """An XDG_CACHE_HOME that shares the compiled kernels, and nothing else, with the user's."""
    (tmp_path / "cache" / "mergebook").mkdir(parents=True)
    (tmp_path / "cache" / "mergebook" / "kernels").symlink_to(cache_root())
    return str(tmp_path / "cache")
