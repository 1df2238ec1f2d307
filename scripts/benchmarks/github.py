"""A stub of GitHub on loopback. It answers what the benchmarks set up, and keeps every other request as a fault."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

from .plans import Json

REPOSITORY = "acme/infra"
BOT = 41_898_282


@dataclass(frozen=True)
class Redirect:
    path: str


class GitHub(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # JSON, a Redirect, the bytes of a download, or a function from the request's JSON to the reply's.
        self.answers: dict[str, object] = {}
        self.requests: list[str] = []
        self.unexpected: list[str] = []

    def open_pull_request(self, base: str, head: str) -> Json:
        """Returns its event. It has a comment from an earlier push, which costs one request more than none."""
        pull = {
            "number": 1,
            "state": "open",
            "user": {"id": 2, "login": "author"},
            "base": {"ref": "main", "sha": base, "repo": {"id": 1}},
            "head": {"ref": "change", "sha": head, "repo": {"id": 1}},
        }
        comment = {"id": 1, "body": "<!-- plangate -->\nAn earlier plan.", "user": {"id": BOT}}
        self.answers = {
            f"GET /repos/{REPOSITORY}/pulls/1": pull,
            f"GET /repos/{REPOSITORY}/issues/1/comments": [comment],
            f"GET /repos/{REPOSITORY}/pulls/1/reviews": [],
            f"PATCH /repos/{REPOSITORY}/issues/comments/1": comment,
            f"GET /repos/{REPOSITORY}/commits/{head}/statuses": [],
            f"POST /repos/{REPOSITORY}/statuses/{head}": {},
            "POST /graphql": {"data": {"viewer": {"login": "github-actions", "databaseId": BOT}}},
        }
        return {"action": "synchronize", "pull_request": pull, "repository": {"default_branch": "main"}}


class Handler(BaseHTTPRequestHandler):
    server: GitHub

    def answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {self.path.partition('?')[0]}"
        is_expected = request in self.server.answers
        (self.server.requests if is_expected else self.server.unexpected).append(request)
        answer = self.server.answers.get(request, {"message": "the stub does not expect this"})
        if callable(answer):
            answer = answer(json.loads(sent))
        if isinstance(answer, Redirect):
            self.send_response(302)
            self.send_header("Location", self.server.url + answer.path)
            self.end_headers()
            return
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(200 if is_expected else 400)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = answer

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving() -> Iterator[GitHub]:
    with GitHub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
