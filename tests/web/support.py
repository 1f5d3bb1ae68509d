"""What the tests of the web page share."""

from playwright.sync_api import expect

ADMIN_KEY = "the-admin-key-of-the-web-page-tests"
TEXT = "the cat sat on the mat, and the rat ate the hat that the cat had. " * 3
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
CHAT_TEMPLATE = "{% for m in messages %}{{ m.role }}:{{ m.content | trim }}<|end|>{% endfor %}"


def train(server, name, **options):
    server.request("POST", "/train", json={"name": name, "text": TEXT, **options}).raise_for_status()


def ids_of(server, model_id, text):
    return server.request("POST", "/encode", json={"model_id": model_id, "text": text}).json()["ids"]


def shown_ids(server, model_id, text):
    return " ".join(map(str, ids_of(server, model_id, text)))


def new_key(server, team, role):
    return server.request("POST", "/keys", json={"team": team, "role": role}).json()


def enter_key(page, key):
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def agree(page, verb):
    press(page.get_by_role("dialog"), verb)


def heading(page):
    return page.get_by_role("heading", level=1)


class Held:
    """Keeps the page's requests to some addresses waiting, for the test to answer in any order."""

    def __init__(self, page, pattern):
        self._page, self._waiting = page, []
        page.route(pattern, lambda route: self._waiting.append(route))

    def next(self, matches=lambda request: True):
        for _ in range(1500):
            if route := next((route for route in self._waiting if matches(route.request)), None):
                self._waiting.remove(route)
                return route
            self._page.wait_for_timeout(20)
        raise AssertionError("the page did not send the request")
