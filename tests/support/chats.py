"""Chats, a small chat model, and the ids that transformers gives for them."""

import json

from mergebook import Tokenizer
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.table import Table

TURNS = """{% for message in messages %}<|start|>{{ message.role }}
{{ message.content }}{% for call in message.tool_calls or [] %}<call>{{ call.function | tojson }}{% endfor %}<|end|>
{% endfor %}{% if tools %}{{ tools | tojson }}{% endif %}{% if add_generation_prompt %}<|start|>assistant
{% endif %}"""
SPECIAL = ["<|start|>", "<|end|>", "<|user|>"]
START, END, USER, CALL, OTHER = range(256, 261)

WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "Gives the weather <today> in a city, such as Tromsø.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "Its name."}},
            "required": ["city"],
        },
    },
}
CALLED = {"id": "call00001", "type": "function", "function": {"name": "weather", "arguments": {"city": "Tromsø"}}}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


CONVERSATIONS = [
    {"messages": [said("user", "Hi")]},
    {"messages": [said("system", " Be brief. "), said("user", "Is a < b[0]?\n"), said("assistant", "Ja 🙂")]},
    {"messages": [said("user", "1"), said("assistant", "2", reasoning_content="Hm."), said("user", "<b>3</b>")]},
    {"messages": [said("user", "Count"), said("assistant", "1, 2, ")], "continue_final_message": True},
    {"messages": [said("user", "Hi")], "chat_template_kwargs": {"enable_thinking": False}},
    {
        "messages": [
            said("user", "Is it cold?"),
            said("assistant", "", tool_calls=[CALLED]),
            said("tool", '{"degrees": -3}', tool_call_id="call00001", name="weather"),
        ],
        "tools": [WEATHER],
    },
]


def chat_model(template=TURNS, normalizers=(), **templates):
    """Each byte is its own id."""
    special = [AddedToken(text, id_, normalized=bool(normalizers)) for id_, text in enumerate(SPECIAL, START)]
    ordinary = [AddedToken("<call>", CALL, special=False), AddedToken("<other>", OTHER, special=False)]
    pipeline = Pipeline((*special, *ordinary), normalizers=normalizers)
    table = Table.from_tokens({byte: bytes([byte]) for byte in range(256)}, [], pipeline)
    configuration = Configuration(roles={"eos": "<|end|>"}, chat_templates={"default": template, **templates})
    return Tokenizer(Definition(table, configuration))


def as_openai_sends(messages):
    """With text parts, null content beside tool calls, and arguments in a string."""
    sent = json.loads(json.dumps(messages))
    for message in sent:
        if message["role"] == "user":
            message["content"] = [{"type": "text", "text": message["content"]}]
        for call in message.get("tool_calls", []):
            message["content"] = None
            call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
    return sent


def apply_chat_template(oracle, messages, chat_template_kwargs=None, **options):
    options.setdefault("add_generation_prompt", not options.get("continue_final_message"))
    return oracle.apply_chat_template(messages, return_dict=False, **options, **chat_template_kwargs or {})
