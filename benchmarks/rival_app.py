"""The service that a team would write in an afternoon: Flask around gigatoken or tiktoken, with no keys or metrics."""

import threading

import orjson
from flask import Flask, Response, jsonify, request

from benchmarks import vocabularies

app = Flask(__name__)
gigatoken, tiktoken = vocabularies.load_gigatoken("cl100k"), vocabularies.load_tiktoken("cl100k")
lock = threading.Lock()  # gigatoken's `encode` refuses a second thread.


def answer(value: object) -> Response:
    return Response(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), mimetype="application/json")


@app.post("/gigatoken/encode")
def encode() -> Response:
    body = orjson.loads(request.get_data())
    with lock:
        ids = gigatoken.encode(body["text"]) if "text" in body else list(map(gigatoken.encode, body["texts"]))
    return answer({"ids": ids})


@app.post("/gigatoken/decode")
def decode() -> Response:
    return answer({"text": gigatoken.decode(orjson.loads(request.get_data())["ids"]).decode(errors="replace")})


@app.post("/tiktoken/encode")
def encode_with_tiktoken() -> Response:
    return jsonify(ids=tiktoken.encode_ordinary(request.get_json()["text"]))
