"""What the page shows belongs to the key."""

import pytest
from playwright.sync_api import expect

from tests.web.support import Held, enter_key, follow, heading, new_key, press, train


def test_a_wrong_key_is_refused_however_often_enter_is_pressed(page, visit, server):
    visit("/#/models/local/cats@1", key="wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is unknown or revoked.")
    page.get_by_label("API key").press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    enter_key(page, server.settings["admin_key"])
    expect(heading(page)).to_have_text("local/cats@1")


@pytest.mark.parametrize("ending", ["forgotten", "revoked"])
def test_nothing_remains_of_a_key(page, visit, server, ending):
    train(server, f"{ending}/secret-model", vocab_size=258)
    key = new_key(server, ending, "write")
    visit(f"/#/playground?a={ending}/secret-model", key["key"])
    page.get_by_label("Text to tokenize").fill("secret text")
    follow(page, "Details")
    follow(page, "Create")
    page.get_by_label("Name").fill("secret-name")
    held = Held(page, "**/models?*limit=25*")
    follow(page, "Models")
    late = held.next()
    answer = late.fetch()

    def assert_clean():
        values = page.evaluate("[...document.querySelectorAll('input, textarea')].map((each) => each.value)")
        assert "secret" not in page.content() + page.url + str(values) + page.evaluate("JSON.stringify(sessionStorage)")

    if ending == "forgotten":
        press(page, "Forget key")
    else:
        server.request("DELETE", f"/keys/{key['id']}").raise_for_status()
        follow(page, "Create")
    expect(heading(page)).to_have_text("Enter your key")
    late.fulfill(response=answer)
    assert_clean()
    assert key["key"] not in page.evaluate("JSON.stringify(sessionStorage)")
    enter_key(page, new_key(server, "local", "write")["key"])
    for _ in range(3):
        expect(page.get_by_label("Text to tokenize")).to_be_visible()
        page.go_back()
        expect(page.get_by_label("Text to tokenize")).to_be_visible()
        assert_clean()
    follow(page, "Create")
    expect(page.get_by_label("Name")).to_have_value("")


def test_only_the_controls_that_a_key_may_use_are_shown(page, visit, server):
    train(server, "owners/shared", vocab_size=270)
    server.request("PUT", "/models/owners/shared/sharing", json={"teams": ["guests"]}).raise_for_status()
    controls = {
        ("owners", "write"): ["Delete", "Set alias", "Stop sharing", "Share", "Share with all"],
        ("owners", "read"): [],
        ("guests", "write"): [],
    }
    for (team, role), buttons in controls.items():
        visit("/#/models/owners/shared?tab=versions", new_key(server, team, role)["key"])
        expect(page.get_by_role("heading", name="Sharing")).to_be_visible()
        expect(page.locator("main button")).to_have_text(buttons)
        expect(page.get_by_role("link", name="Create")).to_have_count(int(role == "write"))
        follow(page, "Overview")
        expect(page.get_by_label("Size on the chart")).to_be_visible()
        expect(page.get_by_role("button", name="Store this size")).to_have_count(int(role == "write"))
        expect(page.get_by_text("Change the length")).to_have_count(1 if buttons else 0)
        press(page, "Forget key")
