"""What must hold whichever worker takes a request."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.faults import encode, train
from tests.support.server import eventually


def from_all_workers(request):
    with ThreadPoolExecutor(6) as pool:
        return set(pool.map(lambda _: request(), range(18)))


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.request("GET", "/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == f"mergebook_{name}")
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_a_write_holds_for_the_very_next_request(server):
    model = "/models/search/docs"
    for text in ("aaaa", "bbbb"):
        train(server, "search/docs", text)
    key = server.request("POST", "/keys", json={"team": "ads", "role": "read"}).json()

    def answers():
        def ask():
            body = encode(server, "search/docs@prod", key=key["key"]).json()
            return body.get("model_id") or body["status"]

        return from_all_workers(ask)

    server.request("PUT", f"{model}/sharing", json={"teams": ["ads"]})
    for version in (1, 2, 1):
        server.request("PUT", f"{model}/aliases/prod", json={"version": version})
        assert answers() == {f"search/docs@{version}"}
    for teams, answer in [([], 404), (["*"], "search/docs@1")]:
        server.request("PUT", f"{model}/sharing", json={"teams": teams})
        assert answers() == {answer}
    server.request("DELETE", f"/keys/{key['id']}")
    assert answers() == {401}


def test_metrics_add_up_over_workers_and_outlive_a_killed_one(server):
    def count():
        return server.request("POST", "/count", json={"model_id": "demo", "text": "aaabdaaabac"}).status_code

    def totals():
        names = ("requests_total", "request_duration_seconds_count", "tokens_total")
        return [metric(server, name, route="/count") for name in names]

    assert from_all_workers(count) == {200}
    eventually(lambda: totals() == [18, 18, 90])
    trainer = server.logged("trainer_started")[-1]["trainer_pid"]
    victim = next(child for child in psutil.Process(server.process.pid).children() if child.pid != trainer)
    os.kill(victim.pid, signal.SIGKILL)
    eventually(lambda: not victim.is_running())
    assert from_all_workers(count) == {200}
    eventually(lambda: totals() == [36, 36, 180] and metric(server, "workers") == 3)
    assert metric(server, "jobs", state="done") >= 1
    assert metric(server, "piece_cache_hits_total") > 0


def test_user_text_and_keys_reach_neither_logs_nor_metrics(server):
    secret = "Sesame"
    responses = [
        encode(server, "demo", secret, headers={"X-Request-Id": "my-request-1"}),
        encode(server, secret),
        encode(server, "demo", key=secret),
        encode(server, "demo", headers={"X-Request-Id": f'"{secret}"'}),
        server.request("GET", f"/{secret}?q={secret}"),
        server.request(secret.upper(), "/encode"),
        server.request("POST", "/encode", data=f"{{{secret}"),
        train(server, "quiet", secret, description=secret),
        train(server, "quiet", regex=f"({secret}"),
    ]
    assert server.request("GET", "/", headers={f"{secret} x": secret}).status_code == 400
    ids = {response.headers["X-Request-Id"] for response in responses}
    assert len(ids) == len(responses)
    eventually(lambda: ids <= {entry["request_id"] for entry in server.logged("request")})
    (entry,) = (entry for entry in server.logged("request") if entry["request_id"] == "my-request-1")
    assert (entry["route"], entry["status"], entry["model"]) == ("/encode", 200, "local/demo@1")
    visible = (server.log_file.read_text() + server.request("GET", "/metrics").text).lower()
    assert secret.lower() not in visible
    assert server.settings["admin_key"] not in visible
