"""Through a real nginx, with the file that we ship."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
import requests

from tests.support.server import ROOT, eventually

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx")

BUFFERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def proxy(server, folder, prefix):
    """Strips the prefix, as docs/operations.md shows."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    site = (ROOT / "deploy/nginx.conf").read_text().replace("listen 8000", f"listen 127.0.0.1:{port}")
    site = re.sub(r"resolver .*", "", site).replace("proxy_pass $replicas", f"proxy_pass {server.url}/")
    site = site.replace("location / {", f"location {prefix}/ {{ proxy_set_header X-Forwarded-Prefix {prefix};")
    buffers = "".join(f"{name}_temp_path {folder};" for name in BUFFERS)
    settings = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {buffers}"
    (folder / "nginx.conf").write_text(f"{settings} {site} }}")
    with subprocess.Popen([NGINX, "-e", folder / "log", "-c", folder / "nginx.conf"]) as process:
        try:
            eventually(lambda: (folder / "pid").exists() or process.poll() is not None)
            yield f"http://127.0.0.1:{port}{prefix}"
        finally:
            process.terminate()


def test_the_api_the_pages_and_the_hub_work_under_a_prefix(server, tmp_path):
    from huggingface_hub import hf_hub_download

    key = server.settings["admin_key"]
    with proxy(server, tmp_path, "/tokenizers") as url, requests.Session() as session:
        session.headers["Authorization"] = f"Bearer {key}"
        corpus = {
            "data": iter([b"aaabdaaabac"]),
            "headers": {"Content-Type": "text/plain", "X-Request-Id": "my-own-1"},
        }
        trained = session.post(f"{url}/train?name=proxied&vocab_size=259", **corpus)
        assert trained.headers["X-Request-Id"] == "my-own-1"
        assert session.get(urljoin(url, trained.headers["Location"])).json() == trained.json()
        for page in (session.get(url), session.get(f"{url}/docs")):
            links = [urljoin(page.url, link) for link in re.findall(r'(?:href|src)="([^"]*)"', page.text)]
            assert links
            assert all(link.startswith(url) and session.get(link).ok for link in links), links
        assert urljoin(url, session.get(f"{url}/openapi.json").json()["servers"][0]["url"]) == url
        assert hf_hub_download("local/proxied", "tokenizer.json", endpoint=f"{url}/hub", token=key, cache_dir=tmp_path)
