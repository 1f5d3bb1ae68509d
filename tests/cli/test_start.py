import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

import mergebook
from mergebook.cli import COMMANDS, main

CLIENT_COMMANDS = sorted(set(COMMANDS) - {"serve", "worker", "backup", "tally"})


def test_client_commands_import_nothing_heavy():
    script = f"""
import sys
from mergebook.cli import main
for name in {CLIENT_COMMANDS}:
    main.get_command(None, name)
print(sorted({{"numba", "flask", "sqlalchemy", "numpy", "rich"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("name", CLIENT_COMMANDS)
def test_help_has_examples(name):
    assert f"mergebook {name}" in CliRunner().invoke(main, [name, "--help"]).output.partition("Examples:")[2]


def test_a_local_encode_imports_no_http_library_and_no_bars(tmp_path):
    mergebook.train(texts=["abab"], vocab_size=257).save(tmp_path / "model.json")
    command = ["-X", "importtime", "-m", "mergebook.cli", "encode", "./model.json", "--flat", "a.bin", "--eot", "none"]
    done = subprocess.run([sys.executable, *command], input=b'{"text": "ab"}', cwd=tmp_path, capture_output=True)
    assert (tmp_path / "a.bin").read_bytes() == (256).to_bytes(2, "little")
    assert {b"numba", b"urllib3", b"rich"} & set(done.stderr.split()) == {b"numba"}


def test_every_listed_command_exists():
    assert [main.get_command(None, name).name for name in COMMANDS] == list(COMMANDS)


def test_a_server_that_is_down_gives_a_plain_message():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        result = CliRunner().invoke(main, ["models", "--url", url])
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: No answer from the server at {url}")
    assert "mergebook serve" in result.stderr


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "ftp://127.0.0.1", "http://127.0.0.1:port", "http://[", "http://"])
def test_a_malformed_url_is_named(url):
    result = CliRunner().invoke(main, ["models", "--url", url])
    assert result.exit_code == 1
    assert "must look like" in result.stderr
