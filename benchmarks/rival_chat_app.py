"""The chat counter that a gateway team would write: Flask around transformers' `apply_chat_template`."""

import orjson
from flask import Flask, Response, request
from transformers import PreTrainedTokenizerFast

from benchmarks.chats import MODEL_FOLDER
from tests.support.published import repository

app = Flask(__name__)
tokenizer = PreTrainedTokenizerFast.from_pretrained(repository(MODEL_FOLDER))


@app.post("/encode")
def encode() -> Response:
    body = orjson.loads(request.get_data())
    options = {"tools": body.get("tools"), "add_generation_prompt": True, "return_dict": False}
    ids = tokenizer.apply_chat_template(body["messages"], **options)
    return Response(orjson.dumps({"ids": ids}), mimetype="application/json")
