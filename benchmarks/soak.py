"""python -m benchmarks.soak [SECONDS]: mixed load on loopback, with every answer checked."""

import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import orjson
import requests

from benchmarks import corpora, vocabularies
from benchmarks.measure import require_equal
from benchmarks.servers import MODEL, memory_megabytes, mergebook
from mergebook import formats
from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline, train


class Client:
    """One kind of work, on a connection of its own."""

    def __init__(self, url: str, key: str, texts: list[str], seed: int) -> None:
        self.url, self.texts, self.rng, self.numbers = url, texts, random.Random(seed), count()
        self.session, self.statuses = requests.Session(), Counter[int]()
        self.session.headers["Authorization"] = f"Bearer {key}"
        self.oracle = vocabularies.load_tiktoken("cl100k")

    def call(self, method: str, path: str, **arguments: Any) -> Any:
        response = self.session.request(method, self.url + path, timeout=120, **arguments)
        self.statuses[response.status_code] += 1
        response.raise_for_status()
        return response.json()

    def text(self) -> str:
        return self.rng.choice(self.texts)[: self.rng.choice([50, 500, 20_000])]

    def encode_and_decode(self) -> None:
        texts = [self.text() for _ in range(self.rng.choice([1, 1, 10]))]
        ids = self.call("POST", "/encode", json={"model_id": MODEL, "texts": texts})["ids"]
        require_equal(ids, list(map(self.oracle.encode_ordinary, texts)), "ids")
        require_equal(self.call("POST", "/decode", json={"model_id": MODEL, "ids": ids})["texts"], texts, "texts")

    def train_and_move_alias(self) -> None:
        texts, options = self.rng.sample(self.texts, 20), TrainOptions(vocab_size=1000)
        record = self.call("POST", "/train", json={"name": "soak", "texts": texts, "vocab_size": options.vocab_size})
        expected = train(count_texts(texts, corpus_pipeline(options), Limits()), options).table
        require_equal(record["fingerprint"], expected.fingerprint, "the trained model")
        self.call("PUT", "/models/bench/soak/aliases/prod", json={"version": record["version"]})
        answer = self.call("POST", "/count", json={"model_id": "soak@prod", "text": self.text()})
        require_equal(answer["model_id"], record["model_id"], "the alias")
        time.sleep(0.2)

    def import_and_export(self) -> None:
        data, special_tokens = vocabularies.path("GPT-2").read_bytes(), f'{{"<{next(self.numbers)}>": 50256}}'
        fields = {"name": "imported", "pattern": "gpt2", "special_tokens": special_tokens}
        record = self.call("POST", "/import", files={"file": data}, data=fields)
        exported = self.call("GET", f"/models/{record['model_id']}/export?format=mergebook")
        require_equal(formats.read(orjson.dumps(exported), None).table.fingerprint, record["fingerprint"], "the import")
        time.sleep(3)


def soak(duration: float) -> None:
    texts = [text for corpus in corpora.NAMES for text in corpora.documents(corpus, 2000)]
    works = [*[Client.encode_and_decode] * 4, Client.train_and_move_alias, Client.import_and_export]
    with mergebook(workers=2, memory_budget_bytes=128 << 20) as (server, key), ThreadPoolExecutor(len(works)) as pool:
        clients, done = [Client(server.url, key, texts, seed) for seed in range(len(works))], threading.Event()

        def repeat(work: Callable[[Client], None], client: Client) -> None:
            while not done.is_set():
                work(client)

        futures, sizes = list(map(pool.submit, [repeat] * len(works), works, clients)), []
        while len(sizes) < 10 and not any(future.done() for future in futures):
            time.sleep(duration / 10)
            sizes.append(round(memory_megabytes(server)))
        done.set()
        print("Answers by status:", dict(sum((client.statuses for client in clients), Counter())))
        print("Server memory in MB, after each tenth:", sizes)
        for future in futures:
            future.result()


if __name__ == "__main__":
    soak(float(sys.argv[1]) if len(sys.argv) > 1 else 600)
