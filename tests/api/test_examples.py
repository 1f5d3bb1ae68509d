"""Every example in /openapi.json works, sent as the description gives it."""

import re

from mergebook.api.examples import examples
from tests.support.api import ADMIN_KEY, multipart, ok, with_key

# Hub clients ask for a folder that may not exist, and take the 404 for an answer.
ABSENT_FOLDER = "GET /hub/api/models/{team}/{name}/tree/{revision}/{folder}"


def operations_of(client):
    paths = ok(client.get("/openapi.json"))["paths"]
    return {f"{method.upper()} {path}": operation for path, by in paths.items() for method, operation in by.items()}


def send(client, operations, name):
    operation, (method, path) = operations[name], name.split()
    follows = re.search(r"follows that of `(.+)`", operation["description"])
    before = follows and send(client, operations, follows[1])
    given = {"path": {}, "query": {}}
    for parameter in operation["parameters"]:
        if "example" in parameter:
            given[parameter["in"]][parameter["name"]] = parameter["example"]
        elif parameter["name"] == "job_id":
            given["path"]["job_id"] = before.json["jobs"][0]["job_id"]
        elif parameter["name"] == "key_id":
            given["path"]["key_id"] = before.json["id"]
    body = {}
    if content := operation.get("requestBody", {}).get("content"):
        media_type, form = next(iter(content.items()))
        body = {"json": form["example"]}
        if media_type == "multipart/form-data":
            fields = [(field, value.encode()) for field, value in form["example"].items()]
            body = multipart(*fields, ("file", before.data, "example.mergebook.json"))
    answer = client.open(path.format(**given["path"]), method=method, query_string=given["query"], **body)
    assert answer.status_code < 300 or (name, answer.status_code) == (ABSENT_FOLDER, 404), f"{name}: {answer.text}"
    return answer


def test_every_example_works(make_app):
    admin = with_key(make_app(admin_key=ADMIN_KEY), ADMIN_KEY)
    operations = operations_of(admin)
    assert set(examples()) <= set(operations)
    send(admin, operations, "POST /train")
    # A purge cannot be undone, and only a job that has not ended can be cancelled.
    for name in sorted(operations.keys() - {"DELETE /jobs/{job_id}"}, key=lambda name: ("purge" in name, name)):
        send(admin, operations, name)


def test_the_example_of_cancelling_works(make_app):
    admin = with_key(make_app(admin_key=ADMIN_KEY, trains=False), ADMIN_KEY)
    operations = operations_of(admin)
    training = operations["POST /train"]["requestBody"]["content"]["application/json"]["example"]
    ok(admin.post("/train", json=training | {"wait": False}), 202)
    assert send(admin, operations, "DELETE /jobs/{job_id}").json["state"] == "cancelled"
