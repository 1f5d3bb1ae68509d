"""What holds for every view, and /docs."""

from playwright.sync_api import expect

from tests.support.proxy import Proxy
from tests.web.support import ADMIN_KEY, follow, press

VIEWS = {
    "playground": ".token",
    "playground/chat?a=local/chat": ".template",
    "playground/chunks": ".chunk",
    "models": "td",
    "models/local/markup": "[aria-label='Download Mergebook']",
    "models/local/cats?tab=vocabulary": ".piece",
    "models/local/cats?tab=versions": "td",
    "models/local/cats?tab=activity": "td",
    "jobs": "td",
    "new": ".drop",
    "new/import": ".drop",
}
UNNAMED_CONTROLS = """[...document.querySelectorAll("input:not([hidden]), select, textarea, button")]
    .filter((each) => !each.labels.length && !each.ariaLabel && !(each.matches("button") && each.textContent))
    .map((each) => each.outerHTML)"""


def test_every_view_works_on_a_phone_behind_a_gateway(page, visit, server):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    with Proxy(server.url) as proxy:
        strays = []
        page.on("request", lambda request: request.url.startswith(proxy.url) or strays.append(request.url))
        visit(proxy.url)
        for view, drawn in VIEWS.items():
            page.goto(f"{proxy.url}#/{view}")
            expect(page.locator(drawn).first).to_be_visible()
            expect(page.get_by_role("alert")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == 340, view
            assert page.evaluate(UNNAMED_CONTROLS) == [], view
        expect(page.locator("body")).to_have_css("background-color", "rgb(14, 16, 22)")

        follow(page, "API")
        assert execute(page, "get_whoami").json()["role"] == "admin"
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert strays == []


def execute(page, operation_id, file=None):
    operation = page.locator(f".opblock[id$='-{operation_id}']")
    operation.locator(".opblock-summary-control").click()
    if file:
        operation.locator("[type=file]").set_input_files({"name": "a.json", "mimeType": "text/plain", "buffer": file})
    with page.expect_response(lambda response: response.request.resource_type == "fetch") as answer:
        press(operation, "Execute")
    return answer.value


def test_docs_take_a_key_and_send_their_examples(page, server):
    page.goto("/docs")
    paths = server.request("GET", "/openapi.json").json()["paths"]
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    expect(page.get_by_text("Authorization: Bearer KEY")).to_be_visible()
    press(page, "Authorize")
    page.locator("#auth-bearer-value").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Close", exact=True).first.click()
    assert execute(page, "post_train").status == 201
    assert execute(page, "post_encode").json()["tokens"][0] == "the"
    exported = execute(page, "get_models_team_name_export").body()
    assert execute(page, "post_import", exported).json()["model_id"] == "local/example-import@1"
