import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import Server
from tests.web.support import ADMIN_KEY, CHAT_TEMPLATE, SCRIPT, TEXT, enter_key, train


@pytest.fixture(scope="package")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        # Chromium's sandbox cannot start as root.
        options = {"chromium_sandbox": os.geteuid() != 0, "args": ["--disable-background-networking"]}
        yield playwright.chromium.launch(executable_path=executable, **options)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """Tests may add models, but leave these as they are."""
    with Server(tmp_path_factory.mktemp("web"), workers=1, admin_key=ADMIN_KEY) as running:
        train(running, "cats", vocab_size=260)
        train(running, "cats", vocab_size=275, special_tokens=['<|it\'s "end"|>'])
        train(running, "chat", text=TEXT, vocab_size=257, special_tokens=["<|end|>"])
        train(running, "markup", text=SCRIPT, vocab_size=400, pattern="none", special_tokens=[f"!{SCRIPT}"])
        for name, changes in {
            "chat": {"chat_template": CHAT_TEMPLATE, "max_length": 80, "roles": {"eos": "<|end|>"}},
            "markup": {"chat_template": SCRIPT, "description": SCRIPT},
        }.items():
            running.request("POST", f"/models/local/{name}/amend", json=changes).raise_for_status()
        running.request("PUT", "/models/local/cats/aliases/prod", json={"version": 1}).raise_for_status()
        yield running


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, a dialog, a breach of the CSP or a request to another host."""
    faults = []
    with browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "http://127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def visit(page):
    """Opens an address and enters a key."""

    def visit(address, key=ADMIN_KEY):
        page.goto(address)
        enter_key(page, key)

    return visit
