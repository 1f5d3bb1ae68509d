import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

TEXT = "the cat sat on the mat, and the rat ate the hat that the cat had. " * 3
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module", autouse=True)
def models(server):
    def train(name, **options):
        server.request("POST", "/train", json={"name": name, **options}).raise_for_status()

    train("cats", text=TEXT, vocab_size=260)
    train("cats", text=TEXT, vocab_size=275, special_tokens=['<|it\'s "end"|>'])
    train("markup", texts=[SCRIPT], vocab_size=400, pattern="none", description=SCRIPT, special_tokens=[f"!{SCRIPT}"])
    server.request("PUT", "/models/local/cats/aliases/prod", json={"version": 1}).raise_for_status()


def ids_of(server, model_id, text):
    return server.request("POST", "/encode", json={"model_id": model_id, "text": text}).json()["ids"]


def new_key(server, team, role):
    return server.request("POST", "/keys", json={"team": team, "role": role}).json()["key"]


def test_a_wrong_key_is_refused(page, visit):
    visit("/", key="wrong")
    expect(page.get_by_role("alert")).to_have_text("That key is unknown or revoked.")


def test_playground_shows_two_models(page, visit, server):
    visit("/#/playground?a=local/cats@1&b=local/cats@2")
    text = "the cat 🙂 had\nthe hat"
    page.get_by_label("Text to tokenize").fill(text)
    for pane, model_id in zip(page.locator(".pane").all(), ["cats@1", "cats@2"], strict=True):
        ids = ids_of(server, model_id, text)
        expect(pane.locator(".ids")).to_have_text(" ".join(map(str, ids)))
        expect(pane.locator(".figure b").first).to_have_text(str(len(ids)))
        assert pane.locator(".tokens").text_content() == text.replace("\n", "↵\n")
    expect(page.locator(".fewer")).to_be_visible()
    page.get_by_label("Second model's version").select_option("local/cats@1")
    expect(page.locator(".ids").last).to_have_text(" ".join(map(str, ids_of(server, "cats@1", text))))


def test_markup_stays_text(page, visit):
    visit("/#/playground?a=local/markup@1&b=")
    page.get_by_label("Text to tokenize").fill(SCRIPT)
    expect(page.locator(".token")).to_have_text([SCRIPT])
    injected = page.locator("main script, main img")
    expect(injected).to_have_count(0)
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text(SCRIPT)).to_be_visible()
    expect(injected).to_have_count(0)
    page.get_by_role("link", name="local/markup").click()
    page.get_by_role("button", name="Tokens").click()
    page.get_by_label("Search tokens").fill(SCRIPT)
    expect(page.locator("td .piece").first).to_contain_text("<script>alert(1)</script>")
    page.get_by_role("button", name="tiktoken", exact=True).click()
    expect(page.locator("pre, .error").filter(has_text="tiktoken")).to_be_visible()
    expect(injected).to_have_count(0)


def test_versions_merges_and_downloads(page, visit, server):
    visit("/#/models/local/cats@prod")
    expect(page.get_by_role("heading", level=1)).to_have_text("local/cats@1")
    page.get_by_role("link", name="@2").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("local/cats@2")
    page.get_by_label("Search merges").fill("256")
    expect(page.get_by_role("cell").filter(has=page.locator(".piece"))).to_have_text(["a + t"])
    with page.expect_download() as download:
        page.get_by_label("Download tokenizer.json").click()
    assert download.value.suggested_filename.endswith(".json")
    exported = server.request("GET", "/models/local/cats@2/export?format=huggingface").content
    assert download.value.path().read_bytes() == exported


@pytest.mark.parametrize("library", ["curl", "transformers", "tiktoken"])
def test_a_copied_snippet_gives_our_ids(page, visit, server, tmp_path, library):
    visit("/#/models/local/cats")
    page.get_by_role("button", name=library, exact=True).click()
    expect(page.locator("pre")).to_contain_text(library)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    snippet = page.evaluate("navigator.clipboard.readText()")
    assert "cats@2" in snippet or 'revision="2"' in snippet
    variables = {"MERGEBOOK_KEY": new_key(server, "local", "read"), "HF_HOME": str(tmp_path), "TIKTOKEN_CACHE_DIR": ""}
    command = ["sh" if library == "curl" else sys.executable, "-c", snippet.replace("Hello, world", "the cat")]
    output = subprocess.check_output(command, env=os.environ | variables, text=True)
    assert str(ids_of(server, "cats@2", "the cat")).replace(" ", "") in output.replace(" ", "")


def test_the_chart_reads_and_stores_a_size_by_keyboard(page, visit, server):
    visit("/#/models/local/cats@2")
    point = server.request("GET", "/models/local/cats@2/curve").json()["points"][-2]
    page.get_by_label("Vocabulary size", exact=True).press("ArrowLeft")
    expect(page.locator("output b")).to_have_text([str(point["vocab_size"]), f"{point['bytes_per_token']:.2f}"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"local/cats-{point['vocab_size']}@1")
    expect(page.get_by_role("link", name="local/cats@2")).to_be_visible()


def test_a_new_team_trains_from_the_empty_state(page, visit, server):
    visit("/", key=new_key(server, "fresh", "write"))
    page.get_by_role("link", name="Train a model").click()
    page.get_by_label("Name").fill("first")
    page.get_by_label("Vocabulary size").fill("260")
    page.get_by_role("textbox", name="Special tokens").fill("<a>\n\n<b>\n")
    file = {"name": "corpus.jsonl", "mimeType": "application/json"}
    page.get_by_label("Corpus").set_input_files(file | {"buffer": b'{"text": "abab"}\n{oops'})
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    page.get_by_label("Corpus").set_input_files(file | {"buffer": b'{"text": "abab"}\n'})
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("fresh/first@1")
    assert server.request("GET", "/models/fresh/first@1").json()["special_tokens"] == {"<a>": 258, "<b>": 259}


def test_import(page, visit, server):
    visit("/#/new/import")
    data = server.request("GET", "/models/local/cats@2/export?format=huggingface").content
    page.get_by_label("Tokenizer file").set_input_files({"name": "t.json", "mimeType": "text/plain", "buffer": data})
    page.get_by_label("Name").fill("imported")
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("local/imported@1")
    assert ids_of(server, "imported", TEXT) == ids_of(server, "cats@2", TEXT)


def test_every_view_fits_a_narrow_screen(page, visit):
    page.set_viewport_size({"width": 340, "height": 700})
    visit("/")
    views = {"playground": ".token", "models": "td", "models/local/markup@1": "td .piece", "new": "[type=file]"}
    for view, drawn in views.items():
        page.goto(f"/#/{view}")
        expect(page.locator(drawn).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340, view


def test_docs_list_every_route_without_a_key(page, server):
    page.goto("/docs")
    paths = server.request("GET", "/openapi.json").json()["paths"]
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    encode = page.locator(".route").filter(has_text=re.compile("^POST/encode"))
    encode.locator("summary").press("Enter")
    expect(encode.get_by_role("cell", name="add_template").first).to_be_visible()
