"""The list of models, and a model's page."""

import os
import subprocess
import sys

from playwright.sync_api import expect

from tests.web.support import SCRIPT, Held, agree, follow, heading, ids_of, new_key, press, train


def test_searches_find_what_is_shown_and_outlast_back(page, visit):
    visit("/#/models")
    page.get_by_role("searchbox").fill("local/cats@prod")
    follow(page, "local/cats@prod")
    expect(heading(page)).to_have_text("local/cats@1")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("local/cats@prod")
    page.goto("/#/models?q=local/cats&offset=25")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    press(page, "Previous")
    expect(page.get_by_role("link", name="local/cats", exact=True)).to_be_visible()

    page.goto("/#/models/local/cats?tab=vocabulary")
    for shown in ("␣the", "↵", "\\u0000", "\\xc3"):
        page.get_by_role("searchbox").fill(shown)
        expect(page.locator("td .piece").first).to_have_text(shown)
    page.get_by_role("searchbox").fill("256")
    press(page, "merges")
    follow(page, "Try it")
    page.go_back()
    expect(page.get_by_role("cell").filter(has=page.locator(".piece"))).to_have_text(["a + t"])


def test_a_slow_model_never_shows_under_another_address(page, visit):
    held = Held(page, "**/models/local/chat")
    visit("/#/models/local/cats")
    expect(heading(page)).to_have_text("local/cats@2")
    page.goto("/#/models/local/chat")
    slow = held.next()
    expect(heading(page)).to_have_count(0)
    page.go_back()
    expect(heading(page)).to_have_text("local/cats@2")
    slow.fulfill(response=slow.fetch())
    follow(page, "Versions")
    expect(heading(page)).to_have_text("local/cats@2")


def test_markup_stays_text(page, visit):
    visit("/#/playground?a=local/markup@1&b=")
    page.get_by_label("Text to tokenize").fill(SCRIPT)
    views = {
        "playground?a=local/markup@1&b=": ".token",
        "playground/chat?a=local/markup&b=": ".tokens",
        "playground/chunks?a=local/markup&b=": ".chunk",
        "models?q=markup": ".description",
        "models/local/markup": ".source",
        "models/local/markup?tab=vocabulary&q=!": "td .piece",
    }
    for view, holder in views.items():
        page.goto(f"/#/{view}")
        expect(page.locator(holder).last).to_contain_text("<script>alert(1)</script>")
        expect(page.locator("main script, main img")).to_have_count(0)


def test_downloads_are_named_and_only_exact_ones_offered(page, visit, server):
    visit("/#/models/local/cats")
    with page.expect_download() as download:
        page.get_by_label("Download tokenizer.json").click()
    assert download.value.suggested_filename == "local--cats@2.tokenizer.json"
    exported = server.request("GET", "/models/local/cats@2/export?format=huggingface").content
    assert download.value.path().read_bytes() == exported

    press(page, "tiktoken")
    train(server, "lower", vocab_size=260, normalize=["lowercase"])
    page.goto("/#/models/local/lower")
    expect(page.get_by_role("button", name="Download")).to_have_text(["↓ Mergebook", "↓ tokenizer.json"])
    expect(page.get_by_label("Snippet").get_by_role("button")).to_have_text(["Python", "curl", "transformers"])
    expect(page.locator("pre")).to_contain_text("mergebook.load")


def test_each_copied_snippet_gives_our_ids(page, visit, server, tmp_path):
    visit("/#/models/local/cats")
    key = new_key(server, "local", "read")["key"]
    variables = {"MERGEBOOK_KEY": key, "HF_HOME": str(tmp_path), "TIKTOKEN_CACHE_DIR": ""}
    for library in ("Python", "curl", "transformers", "tiktoken"):
        press(page, library)
        press(page, "Copy")
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        snippet = page.evaluate("navigator.clipboard.readText()").replace("Hello, world", "the cat")
        assert "cats@2" in snippet or 'revision="2"' in snippet
        command = ["sh" if library == "curl" else sys.executable, "-c", snippet]
        output = subprocess.check_output(command, env=os.environ | variables, text=True)
        assert str(ids_of(server, "cats@2", "the cat")).replace(" ", "") in output.replace(" ", ""), library


def test_any_size_can_be_stored_by_keyboard(page, visit):
    visit("/#/models/local/cats@2")
    page.get_by_label("Size on the chart").press("ArrowLeft")
    expect(page.get_by_label("Vocabulary size", exact=True)).to_have_value("270")
    page.keyboard.press("Tab")
    page.keyboard.type("263")
    expect(page.locator("output b").first).to_have_text("263")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("local/cats-263@1")
    expect(page.get_by_role("link", name="local/cats@2")).to_be_visible()


def test_roles_length_and_template_are_shown_and_amended(page, visit, server):
    server.request("POST", "/models/local/chat/amend", json={"name": "amended", "max_length": 9}).raise_for_status()
    visit("/#/models/local/amended")
    details = page.get_by_role("region", name="Details")
    expect(details).to_contain_text("9 tokens")
    expect(details).to_contain_text("eos <|end|>")
    page.get_by_text("Change the length").press("Enter")
    page.get_by_label("Length").fill("2048")
    press(page, "Store as a new version")
    agree(page, "Store it")
    expect(heading(page)).to_have_text("local/amended@2")
    expect(details).to_contain_text("2,048 tokens")
    expect(page.locator(".source")).to_contain_text("{% for m in messages %}")


def test_a_team_runs_its_model(page, visit, server):
    for size in (260, 262, 264):
        train(server, "ops/m", vocab_size=size)
    guest = new_key(server, "ads", "read")["key"]

    def used(model_id):
        answer = server.request("POST", "/count", guest, json={"model_id": model_id, "text": "zz"})
        return answer.json().get("model_id", answer.status_code)

    def point(version):
        page.get_by_label("Alias", exact=True).fill("prod")
        page.get_by_label("Points at").select_option(str(version))
        page.get_by_label("Alias", exact=True).press("Enter")

    visit("/#/models/ops/m?tab=versions", new_key(server, "ops", "write")["key"])
    page.get_by_label("Team", exact=True).fill("ads")
    press(page, "Share")
    agree(page, "Share")
    expect(page.get_by_label("Stop sharing with ads")).to_be_visible()
    aliases = page.get_by_role("region", name="Aliases")
    point(1)
    expect(aliases.get_by_role("link")).to_have_text("ops/m@1")
    point(2)
    expect(page.get_by_role("dialog")).to_contain_text("gets @2 in place of @1")
    page.keyboard.press("Escape")
    assert used("ops/m@prod") == "ops/m@1"

    point(2)
    server.request("PUT", "/models/ops/m/aliases/prod", json={"version": 3}).raise_for_status()
    agree(page, "Move")
    expect(aliases.get_by_role("alert")).to_be_visible()
    expect(aliases.get_by_role("link")).to_have_text("ops/m@3")
    point(2)
    agree(page, "Move")
    expect(aliases.get_by_role("link")).to_have_text("ops/m@2")

    press(page, "Delete @1")
    agree(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("was used by: ads. Their requests will fail.")
    agree(page, "Delete anyway")
    expect(page.get_by_label("Restore @1")).to_be_visible()
    assert used("ops/m@1") == 410
    follow(page, "@1")
    expect(page.get_by_text("This version is deleted")).to_be_visible()
    press(page, "Restore @1")
    expect(page.get_by_label("Delete @1")).to_be_visible()
    follow(page, "Activity")
    expect(page.get_by_role("region", name="Usage").get_by_role("cell")).to_contain_text(["ads", "@1", "1", "2"])
    history = [
        "Restored @1",
        "Deleted @1, in use by ads",
        "Moved prod from @3 to @2",
        "Shared with ads",
        "Published @1",
    ]
    expect(page.get_by_role("region", name="History").get_by_role("cell")).to_contain_text(history)


def test_a_version_beyond_the_first_page_is_found(page, visit):
    page.route("**/models/local/cats", lambda route: route.continue_(url=f"{route.request.url}?limit=1"))
    visit("/#/models/local/cats@1")
    expect(heading(page)).to_have_text("local/cats@1")
