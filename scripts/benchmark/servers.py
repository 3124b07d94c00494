"""Starts the hub and its peers, and sends them requests from several connections."""

import contextlib
import http.client
import importlib
import json
import os
import queue
import signal
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .process import Command, usage
from .programs import free_port

CONNECTIONS = 32


class Server:
    """A process that listens on loopback."""

    def __init__(self, command: Command, port: int) -> None:
        self.command, self.port = command, port
        self.headers: dict[str, str] = {}
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise SystemExit(f"{self.command} ended early")

    def cpu_s(self) -> float:
        return usage(self.process.pid).cpu_ms / 1000

    def stop(self) -> float:
        """Gives all of its CPU time, with what it writes on the way out."""
        self.process.send_signal(signal.SIGTERM)
        _, status, used = os.wait4(self.process.pid, 0)
        self.process.returncode = status
        if status:
            raise SystemExit(f"{self.command} failed")
        return used.ru_utime + used.ru_stime

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def ask(self, link: http.client.HTTPConnection, method: str, path: str, body: bytes = b"") -> bytes:
        link.request(method, path, body, self.headers)
        response = link.getresponse()
        answer = response.read()
        if response.status >= 300:
            raise SystemExit(f"{path}: {response.status} {answer!r}")
        return answer

    def call(self, path: str, message: object) -> Any:
        with contextlib.closing(self.connect()) as link:
            return json.loads(self.ask(link, "POST", path, json.dumps(message).encode()) or "null")

    def post_all(self, path: str, bodies: Iterable[bytes], connections: int = CONNECTIONS) -> list[bytes]:
        """Gives the answers in the order of the bodies."""
        links: queue.SimpleQueue[http.client.HTTPConnection] = queue.SimpleQueue()
        for _ in range(connections):
            links.put(self.connect())

        def post(body: bytes) -> bytes:
            link = links.get()
            try:
                return self.ask(link, "POST", path, body)
            finally:
                links.put(link)

        with ThreadPoolExecutor(connections) as pool:
            return list(pool.map(post, bodies))


@contextlib.contextmanager
def serving(command: Command, port: int) -> Iterator[Server]:
    server = Server(command, port)
    try:
        yield server
    finally:
        server.kill()


@contextlib.contextmanager
def hub(folder: Path, *options: str) -> Iterator[Server]:
    port = free_port()
    command: Command = [os.environ["UMFELD_HUB_BIN"], "serve", "--data-dir", folder, "--listen", f"127.0.0.1:{port}"]
    with serving([*command, *options], port) as server:
        server.headers["Authorization"] = "Bearer " + (folder / "admin.token").read_text().strip()
        yield server


def stored(folder: Path, columns: str) -> tuple[Any, ...]:
    """Asks DuckDB about a stopped hub's history."""
    duckdb = importlib.import_module("duckdb")
    return tuple(duckdb.sql(f"SELECT {columns} FROM '{folder}/history/*/*.parquet'").fetchall()[0])
