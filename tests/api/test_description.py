"""The OpenAPI description and docs/api.md say what the server really does."""

import os
import re
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from hypothesis.errors import Unsatisfiable
from schemathesis import checks

from mergebook.api.openapi import method_of, path_of
from tests.support.api import ADMIN_KEY, ok, train, with_key

MANUAL = Path(__file__).parents[2].joinpath("docs/api.md").read_text()
# Raise it for a long run.
EXAMPLES = int(os.environ.get("MERGEBOOK_TEST_EXAMPLES", "5"))


def routes_of(client):
    return {(method_of(rule), path_of(rule)) for rule in client.application.url_map.iter_rules()}


def test_every_route_is_in_the_manual(client):
    assert set(re.findall(r"`(GET|POST|PUT|DELETE) (/[^`\s]*)`", MANUAL)) == routes_of(client)


def test_every_route_is_described(client):
    description = ok(client.get("/openapi.json"))
    schemathesis.openapi.from_dict(description).validate()
    operations = {
        (method.upper(), path): each for path, by in description["paths"].items() for method, each in by.items()
    }
    assert set(operations) == routes_of(client)
    assert all(operation["summary"] for operation in operations.values())
    assert len({operation["operationId"] for operation in operations.values()}) == len(operations)


def test_a_generated_client_gets_a_type_for_each_answer_of_encode(client):
    description = ok(client.get("/openapi.json"))
    answers = description["paths"]["/encode"]["post"]["responses"]["200"]["content"]
    assert all(answer.get("schema") for answer in answers.values())
    fields = description["components"]["schemas"]["EncodeRequest"]["properties"]
    assert "default" not in fields["text"]
    assert {"type": "object", "additionalProperties": True} in fields["chat_template_kwargs"]["anyOf"]


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_generated_requests_get_answers_as_described(make_app, mode):
    # With an admin key, so that making a key does not end open mode halfway.
    app = make_app(admin_key=ADMIN_KEY, max_jobs=10_000)
    admin = with_key(app, ADMIN_KEY)
    train(admin)
    description = schemathesis.openapi.from_dict(ok(admin.get("/openapi.json")))
    description.app = app
    conformance = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
    tried = set()
    for operation in (result.ok() for result in description.get_all_operations()):

        @seed(1)
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode), strategies.booleans())
        def check(case, real_model):
            if real_model:
                use_real_model(case)
            tried.add(case.operation.label)
            answer = case.call(headers={"Authorization": f"Bearer {ADMIN_KEY}"})
            case.validate_response(answer, checks=[checks.not_a_server_error, *conformance])

        with suppress(Unsatisfiable, SkipTest):
            check()
        # Only a route with no constraints on its inputs has no bad requests.
        has_constraints = len(operation.body) or len(operation.query)
        assert operation.label in tried or (mode.is_negative and not has_constraints), operation.label


def use_real_model(case):
    """Generated names would hardly ever get a request past the 404."""
    real = {"model_id": "demo", "model": "demo", "model_ids": ["demo", "demo@1"], "team": "local", "name": "demo"}
    for part in (case.body, case.query, case.path_parameters):
        if isinstance(part, MutableMapping):
            part.update({name: value for name, value in real.items() if name in part})
