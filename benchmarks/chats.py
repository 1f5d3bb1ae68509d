"""Chats over HTTP and in the library, against transformers. No text is sent twice."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import mergebook as library
from benchmarks import corpora
from benchmarks.measure import Row, require_equal, seconds_for_each
from benchmarks.servers import Endpoint, mergebook, rival
from benchmarks.serving import Reader, rates
from tests.support.published import repository

MODEL_FOLDER = "qwen3"


def short_chat(reader: Reader) -> dict[str, Any]:
    roles = ["system", "user"]
    return {
        "messages": [{"role": role, "content": text} for role, text in zip(roles, reader.texts(200, 2), strict=True)]
    }


def chat_with_tools(reader: Reader) -> dict[str, Any]:
    """About 40 kB: ten tools, and ten turns that each call one."""
    tools, messages = [], []
    for number in range(10):
        description, query = reader.texts(150, 2)
        question, result, answer = reader.texts(1100, 3)
        parameters = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
        function = {"name": f"search_{number}", "description": description, "parameters": parameters}
        call = {"type": "function", "function": {"name": function["name"], "arguments": {"query": query}}}
        tools.append({"type": "function", "function": function})
        messages += [
            {"role": "user", "content": question},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": result},
            {"role": "assistant", "content": answer},
        ]
    return {"messages": messages, "tools": tools}


CHATS = (("400 B", short_chat, 2000, 2), ("40 kB with tools", chat_with_tools, 100, 15))


def over_http() -> Iterator[Row]:
    with mergebook() as (server, key), rival("benchmarks.rival_chat_app:app") as port:
        model = library.Client(server.url, key).import_model("chat", repository(MODEL_FOLDER)).model_id
        both = [Endpoint(server.port, "/encode", key), Endpoint(port, "/encode")]
        rates(both, [{"model_id": model, "messages": [{"role": "user", "content": "load"}]}] * 10)
        for corpus in corpora.NAMES:
            reader = Reader(corpus)
            for label, make, count, target in CHATS:
                measured = rates(both, [{"model_id": model, **make(reader)} for _ in range(count)])
                yield Row(
                    f"`POST /encode`, chat of {label}", corpus, "Flask + transformers", *measured, "req/s", target
                )


def in_the_library() -> Iterator[Row]:
    from transformers import PreTrainedTokenizerFast

    folder, reader = repository(MODEL_FOLDER), Reader("prose")
    ours, oracle = library.load(folder), PreTrainedTokenizerFast.from_pretrained(folder)
    apply = partial(oracle.apply_chat_template, add_generation_prompt=True, return_dict=False)
    encoders = [lambda chat: ours.encode(**chat), lambda chat: apply(chat["messages"], tools=chat.get("tools"))]
    for label, make, count, _ in CHATS:
        sample = make(reader)
        require_equal(*(encode(sample) for encode in encoders), label)
        chats = [make(reader) for _ in range(count)]
        measured = [count / seconds_for_each(encode, chats) for encode in encoders]
        yield Row(f"`encode(messages=…)`, {label}", "prose", "transformers", *measured, "chats/s")


def run() -> Iterator[Row]:
    yield from over_http()
    yield from in_the_library()
