"""POST /encode as connections multiply: new text on one, and short texts on up to 256, sent by wrk."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

from benchmarks import corpora
from benchmarks.measure import Row, require_equal
from benchmarks.servers import MODEL, Endpoint, mergebook, race, rival
from benchmarks.serving import Reader

CONNECTIONS = (2, 4, 16, 64, 256)
SECONDS = 2
SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. arguments[2]}
  for body in io.lines(arguments[1]) do table.insert(requests, wrk.format("POST", nil, headers, body)) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(all, latency)
  local failed = all.errors.status + all.errors.read + all.errors.write + all.errors.timeout + all.errors.connect
  local rate = all.requests / all.duration * 1e6
  print(string.format("figures %f %f %f %d", rate, latency:percentile(50), latency:percentile(99), failed))
end
"""


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


def load(endpoint: Endpoint, folder: Path, connections: int, seconds: int) -> Load:
    options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}", f"--script={folder}/load.lua"]
    url = f"http://127.0.0.1:{endpoint.port}{endpoint.path}"
    report = subprocess.check_output(["wrk", *options, url, "--", folder / "bodies", endpoint.key], text=True)
    rate, median, p99, failed = map(float, re.search(r"figures (.*)", report)[1].split())
    require_equal(failed, 0, "requests failed under load")
    return Load(rate, median / 1000, p99 / 1000)


def one_connection(count: int = 1500) -> Iterator[Row]:
    for corpus in corpora.NAMES:
        bodies = [{"text": text} for text in Reader(corpus).texts(20_000, count)]
        with mergebook() as (server, key), rival() as port:
            both = [Endpoint(server.port, "/encode", key), Endpoint(port, "/gigatoken/encode")]
            rates, answers = race(both, bodies, turns=10, connections=1)
        require_equal(*([answer["ids"] for answer in some] for some in answers), corpus)
        yield Row("`POST /encode`, 20 kB, one connection", corpus, "Flask + gigatoken", *rates, "req/s", 1.5)


def many_connections(seconds: int = SECONDS) -> Iterator[Row]:
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk.")
    bodies = [orjson.dumps({"model_id": MODEL, "text": text}) for text in Reader("prose").texts(200, 20_000)]
    with mergebook(workers=2) as (server, key), tempfile.TemporaryDirectory() as name:
        folder, endpoint = Path(name), Endpoint(server.port, "/encode", key)
        (folder / "load.lua").write_text(SCRIPT)
        (folder / "bodies").write_bytes(b"\n".join(bodies))
        load(endpoint, folder, 64, 1)  # Both workers load the model.
        loads = {connections: load(endpoint, folder, connections, seconds) for connections in CONNECTIONS}
    work, crowd = "`POST /encode`, 200 B, two workers", loads[256]
    best = max(loads, key=lambda connections: loads[connections].rate)
    yield Row(work, "256 connections", f"the best, on {best}", crowd.rate, loads[best].rate, "req/s", 0.8)
    yield Row(work, "p99 on 256 connections", "5 × the median", crowd.p99_ms, 5 * crowd.median_ms, "ms", 1)


def run() -> Iterator[Row]:
    yield from one_connection()
    yield from many_connections()
