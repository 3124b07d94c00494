"""A loopback endpoint that keeps what it is sent."""

import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Post:
    time: float
    header_bytes: int
    body: bytes


class Receiver(ThreadingHTTPServer):
    def __init__(self, keeps: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/ingest"
        self.posts: list[Post] = []
        self.keeps = keeps
        self.down = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """Senders are killed in the middle of requests. What counts is what arrived."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        down = self.server.down
        if self.server.keeps and not down:
            head = len(self.requestline) + 4 + sum(len(name) + len(value) + 4 for name, value in self.headers.items())
            self.server.posts.append(Post(time.monotonic(), head, body))
        self.send_response(503 if down else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Says nothing."""
