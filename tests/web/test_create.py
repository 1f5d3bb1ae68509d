"""Training and importing, and the jobs that follow."""

import json
import re

import pytest
from playwright.sync_api import expect

import mergebook
from tests.support.server import Server, Worker, eventually
from tests.web.support import ADMIN_KEY, CHAT_TEMPLATE, TEXT, Held, follow, heading, new_key, press

# Keeps the answer to an upload back for as long as the file `hold` exists. By then the server has done its work.
HOLD_ANSWERS = """
import os, time
from mergebook.api.app import App
answer = App._answer
def held(self, environ, *rest):
    reply = answer(self, environ, *rest)
    while environ["PATH_INFO"] in ("/train", "/import") and os.path.exists({hold!r}):
        time.sleep(0.02)
    return reply
App._answer = held
"""


@pytest.fixture(scope="module")
def stalled(browser, tmp_path_factory):
    """A server whose jobs stay queued."""
    folder = tmp_path_factory.mktemp("stalled")
    prelude = HOLD_ANSWERS.format(hold=str(folder / "hold"))
    with Server(folder, prelude, admin_key=ADMIN_KEY, trainers=0) as running:
        yield running


def add(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def fill_in(page, name, data=None):
    add(page, "Add files", {"name": "a.txt", "mimeType": "text/plain", "buffer": data or TEXT.encode()})
    page.get_by_label("Name").fill(name)


def jobs_of(server, name):
    return [job for job in server.request("GET", "/jobs").json()["jobs"] if job["name"] == f"local/{name}"]


def test_a_new_team_trains_from_the_empty_state(page, visit, server):
    visit("/", key=new_key(server, "fresh", "write")["key"])
    follow(page, "Train a model")
    page.get_by_label("Name").fill("first")
    page.get_by_role("textbox", name="Special tokens").fill("<a> \n\n <b>\n")
    file = {"name": "corpus.jsonl", "mimeType": "application/json"}
    add(page, "Add files", file | {"buffer": b'{"text": "abab"}\n{oops'})
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    add(page, "Add files", file | {"buffer": b'{"text": "abab"}\n'})
    press(page, "Train")
    shortfall = page.get_by_text("It has 260 tokens, not the 32,768 asked for: the corpus ran out of pairs to merge.")
    expect(shortfall).to_be_visible()
    follow(page, "Open the model")
    expect(heading(page)).to_have_text("fresh/first@1")
    expect(shortfall).to_be_visible()
    assert server.request("GET", "/models/fresh/first@1").json()["special_tokens"] == {"<a>": 258, "<b>": 259}


def test_a_folder_and_rare_options_train_what_the_client_does(page, visit, server, tmp_path, monkeypatch):
    files = {
        "a-b.txt": "MN",
        "a/z.txt": "XY",
        "B.txt": "PQ",
        "ko/c.txt": "k12",
        ".git/x": "jj" * 9,
        "_SUCCESS": "ss" * 9,
    }
    for name, text in files.items():
        (tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "corpus" / name).write_text(text)
    visit("/#/new")
    add(page, "Add a folder", tmp_path / "corpus")
    expect(page.get_by_text("4 files")).to_be_visible()
    for summary in page.locator("summary").all():
        summary.click()
    typed = {"Name": "folder", "Special tokens": "<s>\n</s>", "BOS token": "<s>", "EOS token": "</s>"}
    typed |= {"Weights": "corpus/ko/** = 3", "Spare special tokens": "2", "Most digits in a piece": "2"}
    for label, value in typed.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("Normalize").select_option("NFKC, lowercase")
    page.get_by_label("Template adds BOS").select_option("Yes")
    press(page, "Train")
    expect(page.get_by_text("Published as")).to_be_visible()

    monkeypatch.chdir(tmp_path)
    options = {"special_tokens": ["<s>", "</s>"], "roles": {"bos": "<s>", "eos": "</s>"}, "add_bos": True, "digits": 2}
    options |= {"weights": {"corpus/ko/**": 3}, "reserved_tokens": 2, "normalize": ["NFKC", "lowercase"]}
    client = mergebook.Client(server.url, ADMIN_KEY)
    twin = client.train("twin", files=["corpus"], vocab_size=32768, **options)
    assert client.model("folder").fingerprint == twin.fingerprint


def test_a_repository_is_imported_without_its_weights(page, visit, server, tmp_path):
    (tmp_path / "tokenizer.json").write_text(server.request("GET", "/hub/local/chat/resolve/1/tokenizer.json").text)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 77}))
    (tmp_path / "chat_template.jinja").write_text(CHAT_TEMPLATE)
    for name in ("model.safetensors", "._tokenizer.model", "README.md"):
        (tmp_path / name).write_text("no tokenizer")
    visit("/#/new/import")
    add(page, "Add a folder", tmp_path)
    expect(page.get_by_text("3 files")).to_be_visible()
    page.get_by_label("Name").fill("imported")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("local/imported@1")
    expect(page.get_by_text("77 tokens")).to_be_visible()
    expect(page.locator(".source")).to_have_text(CHAT_TEMPLATE)


def test_cancelling_an_upload_sends_no_more(page, visit, server):
    held = Held(page, "**/train?*")
    visit("/#/new")
    fill_in(page, "unsent")
    press(page, "Train")
    held.next()
    with page.expect_event("requestfailed"):
        press(page, "Cancel")
    expect(page.get_by_text("Cancelled. Nothing was published.")).to_be_visible()
    assert jobs_of(server, "unsent") == []


def test_cancelling_after_the_upload_stops_the_job_or_says_too_late(page, visit, stalled):
    hold = stalled.folder / "hold"

    def cancel_at(verb, stage):
        hold.touch()
        press(page, verb)
        expect(page.get_by_role("status")).to_have_text(stage)
        press(page, "Cancel")
        expect(page.get_by_role("status")).to_have_text("Cancelling")
        page.wait_for_timeout(500)  # An upload that was not complete would be cut off by now.
        hold.unlink()

    visit(f"{stalled.url}/#/new")
    fill_in(page, "regretted")
    cancel_at("Train", "Counting")
    expect(page.get_by_text("Cancelled. Nothing was published.")).to_be_visible()
    assert [job["state"] for job in jobs_of(stalled, "regretted")] == ["cancelled"]

    follow(page, "Import")
    fill_in(page, "kept", b"minbpe v1\n\n0\n97 116\n")
    cancel_at("Import", "Checking")
    expect(page.get_by_role("alert")).to_have_text("Too late to cancel: it was stored as local/kept@1.")


def test_a_job_keeps_its_true_state(page, visit, stalled):
    visit(f"{stalled.url}/#/new")
    fill_in(page, "patient")
    press(page, "Train")
    state = page.locator("main .badge")
    expect(state).to_have_text("queued")
    page.reload()
    expect(state).to_have_text("queued")
    page.route("**/jobs/*", lambda route: route.abort(), times=1)
    expect(page.get_by_role("alert")).to_contain_text("This may be out of date.")
    expect(state).to_have_text("queued")
    expect(page.get_by_role("alert")).to_have_count(0)

    stalled.request("POST", "/train", json={"name": "dropped", "text": TEXT, "vocab_size": 260, "wait": False})
    follow(page, "All jobs")
    press(page, "Cancel local/dropped")
    expect(page.get_by_role("row", name="local/dropped")).to_contain_text("cancelled")

    held = Held(page, re.compile(r"/jobs/\w+$"))
    press(page, "Cancel local/patient")
    cancelling = held.next()
    with Worker(stalled.folder):
        eventually(lambda: jobs_of(stalled, "patient")[0]["state"] == "done")
    cancelling.continue_()
    held.next().continue_()
    expect(page.get_by_role("alert")).to_contain_text("Too late to cancel: the training had already been published")
    expect(page.get_by_role("row", name="local/patient")).to_contain_text("Published as local/patient@1")
