import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import Server

ADMIN_KEY = "the-admin-key-of-the-web-page-tests"


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        # Chromium's sandbox cannot start as root.
        options = {"chromium_sandbox": os.geteuid() != 0, "args": ["--disable-background-networking"]}
        yield playwright.chromium.launch(executable_path=executable, **options)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("web"), workers=1, admin_key=ADMIN_KEY) as running:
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
        page.on("request", lambda request: server.url in request.url or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def visit(page):
    """Opens an address and enters a key, by keyboard."""

    def visit(address, key=ADMIN_KEY):
        page.goto(address)
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.insert_text(key)
        page.keyboard.press("Enter")

    return visit
