import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import mergebook
from tests.support.repositories import repository, saved

HOSTILE = "\x1b]0;title\x07\x9b31m[bold red]x[/]\u202e\r"
ROOT = Path(__file__).parents[2]


def test_aliases(run):
    for text in ("abab", "cdcd"):
        run("train", "moving", "--vocab-size", 257, input=text)
    run("alias", "moving", "prod", 1)
    assert json.loads(run("models", "moving@prod", "--json").stdout)["model_id"] == "local/moving@1"
    assert "prod" in run("alias", "moving", "prod", 2, "--expect", 2, status=1).stderr
    run("alias", "moving", "prod", 2, "--expect", 1)
    assert ["local/moving@2", "257", "prod"] in [
        line.split()[:3] for line in run("models", "moving").stdout.split("\n")
    ]
    assert ["prod", "1", "2"] in [line.split()[:3] for line in run("alias", "moving").stdout.split("\n")]
    run("alias", "moving", "prod", status=2)
    run("alias", "moving", "prod", "--delete")
    run("models", "moving@prod", status=1)


def test_keys_and_sharing(run):
    made = json.loads(run("keys", "create", "ads", "--json").stdout)
    as_ads = {"input": "z", "MERGEBOOK_KEY": made["key"]}
    run("encode", "local/base", status=1, **as_ads)
    run("share", "base", "ads")
    assert run("encode", "local/base", **as_ads).stdout == "122\n"
    assert run("share", "base").stdout == "local/base is shared with ads.\n"
    listing = run("keys", "list").stdout
    assert made["id"] in listing
    assert made["key"] not in listing
    run("keys", "revoke", made["id"])
    assert "MERGEBOOK_KEY" in run("encode", "local/base", status=1, **as_ads).stderr
    assert json.loads(run("share", "base", "--private", "--json").stdout) == {"teams": []}


def test_export_then_import_keeps_the_model(run):
    run("export", "base", "-o", "base.json")
    copy = json.loads(run("import", "again", "base.json", "--json").stdout)
    assert copy["fingerprint"] == json.loads(run("models", "base@1", "--json").stdout)["fingerprint"]


def test_users_text_stays_inert(run):
    trained = run(
        "train", "hostile", "--vocab-size", 258, "--description", HOSTILE, "--special-token", HOSTILE, input="aa"
    )
    as_json = run("models", "hostile@1", "--json")
    tokens = run("encode", "hostile", "--tokens", "--special", "parse", input=HOSTILE.encode())
    refused = run("encode", "hostile", HOSTILE, status=1)
    for result in (trained, as_json, tokens, refused, run("models"), run("models", "hostile")):
        shown = result.output_bytes.decode()
        assert "[bold red]x[/]" in shown
        assert shown.replace("\n", "").isprintable()
    assert json.loads(as_json.stdout)["description"] == HOSTILE


def in_a_terminal(*arguments):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "mergebook.cli", *arguments]
    variables = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=variables), open(reader, "rb", 0) as screen:  # noqa: PTH123
        os.close(terminal)
        shown = b""
        try:
            while data := screen.read(4096):
                shown += data
        except OSError:  # Linux's way to say that the other end has closed.
            pass
    return shown.decode()


def test_decode_is_inert_on_a_terminal(environment):
    Path("ids").write_text("27 91 50 74 255")
    assert in_a_terminal("decode", "base", "ids") == "\\x1b[2J\\xff\r\n"


def test_train_shows_progress_on_a_terminal(environment):
    Path("text").write_text("abab")
    shown = in_a_terminal("train", "watched", "text", "--vocab-size", "257")
    assert shown.index("Uploading") < shown.index("100%") < shown.index("local/watched@1")


def test_a_folder_is_imported_without_its_other_files_and_amended(run, tmp_path):
    files = repository(tokenizer_config={"eos_token": "<pad>"}) | {"additional_chat_templates/rag.jinja": b"R"}
    saved(files | {"model.safetensors": b"weights", "chat.jinja": b"\xef\xbb\xbfa\r\nb"}, tmp_path / "folder")
    record = json.loads(run("import", "whole", "folder", "--json").stdout)
    assert (record["roles"]["eos"], record["chat_template"]) == ("<pad>", {"rag": "R"})
    changes = ["--special-token", "<x>", "--role", "eos=<x>", "--role", "pad=", "--max-length", 9]
    amended = json.loads(run("amend", "whole", *changes, "--chat-template", "folder/chat.jinja", "--json").stdout)
    assert (amended["roles"], amended["chat_template"]) == ({"bos": "<s>", "eos": "<x>"}, "a\nb")
    local = mergebook.load("./folder").amend(
        special_tokens=["<x>"], roles={"eos": "<x>", "pad": None}, max_length=9, chat_template="a\nb"
    )
    assert (local.fingerprint, local.max_length, local.roles) == (amended["fingerprint"], 9, amended["roles"])
    assert "hf:org/repo" in run("import", "whole", "org/repo", status=1).output
