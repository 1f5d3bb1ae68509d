"""Short ways to call the API and to check its answers."""

CORPUS = "The quick brown fox jumps over the lazy dog. Ünïcödé 🦊 狐狸跳过了懒狗。\n" * 20
END = "<|end|>"
ADMIN_KEY = "the-admin-key-of-these-tests"


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json


def problem(response, status, *mentions):
    """Checks the one shape of all errors, and that the detail mentions each phrase."""
    assert response.status_code == status, response.text
    assert response.content_type == "application/problem+json"
    details = response.json
    assert set(details) == {"status", "title", "code", "detail"}
    assert details["status"] == status
    for phrase in mentions:
        assert phrase in details["detail"]
    return details


def train(client, name="demo", **options):
    """Gives the new model's record."""
    request = {"name": name, "text": CORPUS, "vocab_size": 300, "special_tokens": [END]} | options
    return ok(client.post("/train", json=request), 201)


def with_key(app, key):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {key}"
    return client


def member(admin, team, role="write"):
    """A client with a new key."""
    return with_key(admin.application, ok(admin.post("/keys", json={"team": team, "role": role}), 201)["key"])


def multipart(*parts):
    """Request arguments for parts given as (name, bytes) or (name, bytes, file name), in this order."""
    body = b""
    for name, data, *filename in parts:
        disposition = f'form-data; name="{name}"' + "".join(f'; filename="{each}"' for each in filename)
        body += f"--edge\r\nContent-Disposition: {disposition}\r\n\r\n".encode() + data + b"\r\n"
    return {"data": body + b"--edge--\r\n", "content_type": "multipart/form-data; boundary=edge"}
