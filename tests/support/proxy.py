"""A gateway on loopback, under a path prefix, that records requests and can answer some in the server's place."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
from werkzeug.serving import DechunkedInput

PREFIX = "/gate/way"
HANG_UP = None


class Proxy(ThreadingHTTPServer):
    """Each of `answers`, a (status, headers) or HANG_UP, is used up by one request."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urllib3.connection_from_url(upstream)
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"
        self.requests, self.answers, self.connections = [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.shutdown()
        self.server_close()
        self.upstream.close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def relay(self):
        assert self.path.startswith(f"{PREFIX}/")
        path = self.path.removeprefix(PREFIX)
        self.server.requests.append((self.command, path))
        headers = dict(self.headers)
        if headers.pop("Transfer-Encoding", None):
            body = DechunkedInput(self.rfile).read()
        else:
            body = self.rfile.read(int(headers.get("Content-Length", 0)))
        if not self.server.answers:
            answer = self.server.upstream.urlopen(self.command, path, body or None, headers, retries=False)
            self.answer(answer.status, answer.headers, answer.data)
        elif (planted := self.server.answers.pop(0)) is HANG_UP:
            self.close_connection = True
        else:
            self.answer(*planted, b"<html>")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
