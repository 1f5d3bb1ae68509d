"""Published templates and chat models, against transformers."""

import random
from datetime import datetime
from types import SimpleNamespace

import pytest
from jinja2 import TemplateError

import mergebook
from mergebook.errors import Invalid
from mergebook.tokenizer.chat.template import check_templates
from tests.support.chats import CONVERSATIONS, apply_chat_template, as_openai_sends, chat_model, said
from tests.support.published import package_file, vocab_folder
from tests.support.vocabularies import real_folder

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-4.0-350m"]
MODELS += ["qwen3", "deepseek_v3", "gemma3", "llama3_1"]
NOW = datetime(2020, 2, 29, 12)


def files_own_tokenizer(folder):
    """Not AutoTokenizer, which rebuilds the pipeline from the name of a class."""
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast.from_pretrained(folder)


def test_published_templates_render_as_in_transformers(monkeypatch):
    from transformers.utils import chat_template_utils

    vocab_folder()
    monkeypatch.setattr(chat_template_utils, "datetime", SimpleNamespace(now=lambda: NOW))
    compared = 0
    for path in sorted(package_file("trl", "chat_templates").glob("*.jinja")):
        if "training" in path.name:  # The same again, with marks for a loss mask.
            continue
        check_templates({"default": (source := path.read_text())})
        model = chat_model(source)
        for chat in CONVERSATIONS:
            continued = chat.get("continue_final_message", False)
            options = {"continue_final_message": continued, "add_generation_prompt": not continued}
            options |= {"tools": chat.get("tools"), "eos_token": "<|end|>", **chat.get("chat_template_kwargs", {})}
            try:
                prompts, _ = chat_template_utils.render_jinja_template(
                    [chat["messages"]], chat_template=source, **options
                )
            except (TemplateError, TypeError, ValueError):  # Not every template takes every chat.
                continue
            assert [model.encode(**chat, rendered=True, now=NOW).rendered] == prompts, path.name
            compared += 1
    assert compared > 500


def test_no_published_template_drops_text_parts_or_writes_them_out_as_a_list():
    vocab_folder()
    compared = 0
    for path in sorted(package_file("trl", "chat_templates").glob("*.jinja")):
        if "training" in path.name:
            continue
        model = chat_model(path.read_text())
        for chat in (CONVERSATIONS[1], CONVERSATIONS[5]):
            in_parts = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in chat["messages"]]
            try:
                plain = model.encode(**chat, rendered=True).rendered
            except Invalid:
                continue
            prompt = model.encode(**chat | {"messages": in_parts}, rendered=True).rendered
            assert "'type': 'text'" not in prompt and '"type": "text"' not in prompt, path.name
            texts = [message["content"].strip() for message in chat["messages"]]
            assert all(text in prompt for text in texts if text in plain), path.name
            compared += 1
    assert compared > 150


@pytest.mark.parametrize("name", MODELS)
def test_chat_models_give_the_ids_of_transformers(name):
    folder = real_folder(name)
    ours, oracle = mergebook.load(folder), files_own_tokenizer(folder)
    for chat in CONVERSATIONS[:5] if name in ("deepseek_v3", "gemma3") else CONVERSATIONS:
        expected = apply_chat_template(oracle, **chat)
        assert ours.encode(**chat, special="parse") == ours.encode(**chat) == expected
        assert ours.encode(**chat | {"messages": as_openai_sends(chat["messages"])}) == expected

    rng = random.Random(0)
    spellings = [text for text in oracle.get_added_vocab() if text in oracle.chat_template] + [oracle.eos_token]
    fragments = [*spellings, *[" ", "\n", "word", " é", "<", "1"] * 2]
    for _ in range(60):
        texts = ["".join(rng.choices(fragments, k=rng.randrange(6))) for _ in range(3)]
        messages = list(map(said, ["user", "assistant", "user"], texts))
        assert ours.encode(messages=messages, special="parse") == apply_chat_template(oracle, messages), texts
        sanitized = apply_chat_template(oracle, messages, sanitize_control_tokens=True)
        assert ours.encode(messages=messages) == sanitized, texts
