"""The playground shows the last input under the chosen model, whenever answers come."""

import re
from itertools import pairwise

from playwright.sync_api import expect

from tests.web.support import TEXT, Held, follow, ids_of, press, shown_ids, train


def asks(**fields):
    return lambda request: fields.items() <= request.post_data_json.items()


def test_two_models_side_by_side(page, visit, server):
    visit("/#/playground?a=local/cats@prod&b=cats")
    expect(page.get_by_label("First model's version")).to_have_value("local/cats@1")
    expect(page.get_by_label("Second model's version")).to_have_value("local/cats@2")
    text = "\ufeffthe cat 🙂 had\u200d\nthe hat"
    page.get_by_label("Text to tokenize").fill(text)
    for pane, model_id in zip(page.locator(".pane").all(), ["cats@1", "cats@2"], strict=True):
        expect(pane.locator(".ids")).to_have_text(shown_ids(server, model_id, text))
        expect(pane.locator(".figure b").first).to_have_text(str(len(ids_of(server, model_id, text))))
        assert pane.locator(".tokens").text_content() == "\\ufeffthe cat 🙂 had\\u200d↵\nthe hat"
    expect(page.get_by_text("fewer tokens")).to_be_visible()

    page.get_by_label("Second model's version").select_option("local/cats@1")
    page.get_by_label("Parse special tokens").check()
    follow(page, "Models")
    follow(page, "Playground")
    expect(page.locator(".ids")).to_have_text([shown_ids(server, "cats@1", text)] * 2)
    expect(page.get_by_label("Parse special tokens")).to_be_checked()
    assert "hat" not in page.url


def test_slow_reordered_and_failed_answers(page, visit, server):
    visit("/#/playground?a=local/cats@1&b=")
    ids, busy, text = page.locator(".ids"), page.get_by_role("status"), page.get_by_label("Text to tokenize")
    expect(ids).to_be_visible()
    held = Held(page, "**/encode")
    text.fill("the rat")
    older = held.next(asks(text="the rat"))
    expect(busy).to_be_visible()
    expect(ids).to_be_hidden()

    page.get_by_label("First model's version").select_option("local/cats@2")
    old = held.next(asks(model_id="local/cats@2"))
    assert ids.count() == 0
    text.fill("the cat had")
    held.next(asks(text="the cat had")).continue_()
    expect(ids).to_have_text(shown_ids(server, "cats@2", "the cat had"))
    for route in (old, older):
        route.fulfill(response=route.fetch())
    expect(busy).to_have_count(0)
    expect(ids).to_have_text(shown_ids(server, "cats@2", "the cat had"))

    text.fill("that")
    held.next(asks(text="that")).fulfill(status=502, body="<html>")
    expect(page.get_by_role("alert")).to_have_text("The server answered 502.")
    expect(ids).to_have_count(0)
    press(page, "Try again")
    held.next(asks(text="that")).continue_()
    expect(ids).to_have_text(shown_ids(server, "cats@2", "that"))


def test_typing_into_a_long_text_redraws_nothing_until_the_answer(page, visit, server):
    visit("/#/playground?a=local/cats@2&b=")
    long = TEXT.replace(". ", ".\n") * 1000
    page.get_by_label("Text to tokenize").evaluate(
        "(box, text) => { box.value = text; box.dispatchEvent(new Event('input')) }", long
    )
    count = page.locator(".figure b").first
    expect(count).to_have_text(f"{len(ids_of(server, 'cats@2', long)):,}")
    expect(page.locator(".token")).to_have_count(2000)
    held = Held(page, "**/encode")
    page.locator(".tokens").evaluate("""(tokens) => {
        window.changes = 0;
        new MutationObserver(() => changes++).observe(tokens, { subtree: true, childList: true, characterData: true });
    }""")
    page.get_by_label("Text to tokenize").press_sequentially("zzz")
    last = held.next(lambda request: "zzz" in request.post_data)
    assert page.evaluate("changes") == 0
    last.continue_()
    expect(count).to_have_text(f"{len(ids_of(server, 'cats@2', long)) + 3:,}")


def test_a_chat_shows_who_wrote_each_token_and_whether_it_fits(page, visit):
    visit("/#/playground/chat?a=local/chat&b=local/cats")
    expect(page.get_by_text("This version has no chat template.")).to_be_visible()
    page.get_by_label("Message 1", exact=True).fill(" system ")
    page.get_by_label("Message 2", exact=True).fill("<|end|>user:")
    expect(page.locator(".tokens")).to_have_text("system:system<|end|>user:<|end|>user:<|end|>")
    expect(page.locator(".figure b")).to_have_text(["32", "18", "14"])
    assert "".join(page.locator(".tokens .template").all_text_contents()) == "system:<|end|>user:<|end|>"
    expect(page.locator(".meter")).to_have_text("32 of 80")
    press(page, "Add a message")
    page.get_by_label("Message 3", exact=True).fill("a" * 40)
    expect(page.locator(".meter")).to_have_text("83 of 80: 3 too many")


def test_a_template_that_rewrites_messages_is_not_guessed_at(page, visit, server):
    changes = {"name": "shouting", "chat_template": "{{ messages[0].content | upper }}!"}
    server.request("POST", "/models/local/cats@1/amend", json=changes).raise_for_status()
    visit("/#/playground/chat?a=local/shouting&b=")
    expect(page.locator(".tokens")).to_have_text("YOU ANSWER IN ONE SENTENCE.!")
    expect(page.get_by_text("cannot be told from")).to_be_visible()
    expect(page.locator(".template")).to_have_count(0)


def test_chunks_fall_where_the_server_cuts(page, visit, server):
    train(server, "bytes", vocab_size=256)
    visit("/#/playground/chunks?a=local/bytes&b=")
    request = {"model_id": "bytes", "text": "🙂 one 🙂 two three four five", "max_tokens": 14, "overlap": 5}
    page.get_by_label("Text to tokenize").fill(request["text"])
    page.get_by_label("Most tokens").fill("14")
    page.get_by_label("Overlap").fill("5")
    chunks = server.request("POST", "/chunk", json=request).json()["chunks"]
    expect(page.locator(".chunk div")).to_have_text([chunk["text"] for chunk in chunks])
    shared = [request["text"][after["start"] : before["end"]] for before, after in pairwise(chunks)]
    assert page.locator("mark").all_text_contents() == list(filter(None, shared)) != []
    page.get_by_label("Most tokens").fill("")
    expect(page.get_by_role("alert")).to_have_text(re.compile("max_tokens"))


def test_the_bytes_of_a_character_are_drawn_as_one_whichever_of_them_span_it(page, visit):
    def as_sentencepiece(route):
        answer = route.fetch().json()
        if route.request.post_data_json["text"] == "éé":
            answer["offsets"] = [[0, 0], [0, 1], [1, 1], [1, 2]]
        route.fulfill(json=answer)

    page.route("**/encode", as_sentencepiece)
    visit("/#/playground?a=local/cats@1&b=")
    for text in ("üü", "éé"):
        page.get_by_label("Text to tokenize").fill(text)
        expect(page.locator(".token[data-parts='2']")).to_have_text(list(text))
