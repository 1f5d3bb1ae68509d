import pytest
from click.testing import CliRunner

from mergebook.cli import main
from tests.support.server import Server

ADMIN_KEY = "the-admin-key-of-the-command-line-tests"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("cli"), workers=1, admin_key=ADMIN_KEY) as running:
        text = "the cat sat on the mat, and the rat ate the hat. " * 3
        options = {"name": "base", "text": text, "vocab_size": 270, "special_tokens": ["<|endoftext|>"]}
        running.request("POST", "/train", json=options).raise_for_status()
        yield running


@pytest.fixture
def environment(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MERGEBOOK_URL", server.url)
    monkeypatch.setenv("MERGEBOOK_KEY", ADMIN_KEY)


@pytest.fixture
def run(environment):
    """Runs a command against the real server and checks its exit status."""

    def run(*arguments, input=None, status=0, **variables):
        result = CliRunner().invoke(main, [str(each) for each in arguments], input, variables, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
