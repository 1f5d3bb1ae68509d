"""Every route is reached by a command. Commands speak only through `Client`, so each has a method as well."""

import shlex
from pathlib import Path
from urllib.parse import unquote

import mergebook
from mergebook.api import create_app
from mergebook.settings import Settings
from tests.support.proxy import Proxy

# A new route needs a line here. `{job}` and `{key}` are the ids of a finished job and a key; `!` expects a refusal.
SESSION = """
whoami
train every text --vocab-size 260
jobs
jobs {job} --wait
! cancel {job}
encode every text
count every text
decode every ids
truncate every text --max-tokens 2
chunk every text --max-tokens 4
tokens every
merges every
curve every
new-tokens every
compare every --on text
models
export every -o every.json
export every --list
import every-copy every.json
amend every-copy --max-length 64
alias every prod 1
alias every prod --delete
share every --private
shrink every --vocab-size 258
delete every@2
restore every@2
! purge every@2
copy every@1 --to {url}
usage
audit
keys list
keys create every
keys revoke {key}
"""
# These are for browsers, probes and other libraries' clients.
FOR_OTHER_PROGRAMS = {"operation", "description", "hub", "protocols"}


def test_every_route_has_a_command(run, server, tmp_path):
    routes = create_app(Settings(data_dir=tmp_path / "data")).url_map
    Path("text").write_text("the cat sat on the mat")
    Path("ids").write_text("104 105")
    job = server.request("GET", "/jobs?state=done").json()["jobs"][0]["job_id"]
    key = server.request("POST", "/keys", json={"team": "every", "role": "read"}).json()["id"]
    with Proxy(server.url) as proxy:
        variables = {"MERGEBOOK_URL": proxy.url, "MERGEBOOK_TO_KEY": server.settings["admin_key"]}
        for line in SESSION.format(job=job, key=key, url=proxy.url).strip().split("\n"):
            run(*shlex.split(line.lstrip("!")), status=int(line[0] == "!"), **variables)
        mergebook.load("every@1", url=proxy.url)  # Its route is the library's.
    reached = set()
    for method, path in proxy.requests:
        reached.add(routes.bind("").match(unquote(path.partition("?")[0]), method)[0])
    ours = {rule.endpoint for rule in routes.iter_rules() if rule.endpoint.split(".")[0] not in FOR_OTHER_PROGRAMS}
    assert "tokens.encode" in ours
    assert ours - reached == set()
