"""What a lookup of nearby content costs the hub, beside PostgreSQL and Valkey."""

import importlib
import json
import os
import random
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import programs, servers
from .process import WORK, Command, scratch, usage
from .report import at_least, table

RULES = 1_000_000
LOOKUPS = 30_000
CONDA = WORK / "conda/bin"


def mac(number: int) -> str:
    """Spread over the whole range, as makers' addresses are."""
    return (number * 0x9E3779B97F4B % 2**48).to_bytes(6).hex(":")


def scans(rules: int) -> list[list[str]]:
    """Of 50 nodes each, 2 of them with content."""
    draw = random.Random(rules)
    numbers = (draw.sample(range(rules), 2) + draw.sample(range(2**30, 2**40), 48) for _ in range(LOOKUPS))
    return [[mac(number) for number in draw.sample(scan, 50)] for scan in numbers]


def text(number: int) -> str:
    return f"Welcome to stand {number}. Ask us about today's offer."


def by_hub(rules: int) -> tuple[float, float]:
    """Each hit is synced to the log before the answer, and written to history."""
    nodes = ([{"mac": node, "rssi_dbm": -40 - at} for at, node in enumerate(scan)] for scan in scans(rules))
    bodies = [json.dumps({"nodes": scan, "visitor": f"v{n % 1000}"}).encode() for n, scan in enumerate(nodes)]
    parts = (range(start, min(rules, start + 100_000)) for start in range(0, rules, 100_000))
    files = ("node,type,data\n" + "".join(f"{mac(n)},text,{text(n)}\n" for n in part) for part in parts)
    with scratch() as folder, servers.hub(folder, "--checkpoint-every", "5s") as hub:
        hub.post_all("/v1/content.csv", (file.encode() for file in files), 1)
        before, answers = hub.cpu_s(), hub.post_all("/v1/nearby", bodies)
        time.sleep(5)
        if any(len(json.loads(answer)["items"]) != 2 for answer in answers):
            raise SystemExit("the hub found something else")
        return LOOKUPS / (hub.cpu_s() - before), usage(hub.process.pid).rss_mib


def unprivileged(folder: Path, command: Command) -> Command:
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return command
    shutil.chown(folder, "nobody")
    return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *command]


def by_postgres() -> float:
    """A prepared statement on a B-tree of the type for addresses, all in memory. It logs no hits."""
    psycopg, port, asked = importlib.import_module("psycopg"), programs.free_port(), scans(RULES)
    with scratch() as folder:
        init = unprivileged(folder, [CONDA / "initdb", "-D", folder, "-U", "bench", "--no-sync"])
        subprocess.run(init, check=True, capture_output=True)
        options = ["-p", str(port), "-k", "", "-h", "127.0.0.1", "-c", "shared_buffers=1GB"]
        with servers.serving(unprivileged(folder, [CONDA / "postgres", "-D", folder, *options]), port) as server:
            time.sleep(2)
            address = f"host=127.0.0.1 port={port} user=bench dbname=postgres"
            links = [psycopg.connect(address, autocommit=True) for _ in range(servers.CONNECTIONS)]
            links[0].execute("CREATE TABLE rules (node macaddr, active boolean, items text)")
            with links[0].cursor().copy("COPY rules FROM STDIN") as copy:
                copy.write("".join(f"{mac(n)}\tt\t{text(n)}\n" for n in range(RULES)))
            for statement in ["CREATE INDEX ON rules (node)", "VACUUM ANALYZE rules", "CHECKPOINT"]:
                links[0].execute(statement)

            def ask(first: int) -> int:
                links[first].execute("SET plan_cache_mode = force_generic_plan")
                select = "SELECT node, items FROM rules WHERE node = ANY(%s::macaddr[]) AND active"
                share = ("{" + ",".join(scan) + "}" for scan in asked[first :: len(links)])
                return sum(len(links[first].execute(select, [scan], prepare=True).fetchall()) for scan in share)

            backends = [link.info.backend_pid for link in links]
            with ThreadPoolExecutor(len(links)) as pool:
                # The first round warms its caches.
                for _ in range(2):
                    before, found = usage(*backends).cpu_ms, sum(pool.map(ask, range(len(links))))
            cpu = (usage(*backends).cpu_ms - before) / 1000
            for link in links:
                link.close()
            server.stop()
    if found != 2 * LOOKUPS:
        raise SystemExit("PostgreSQL found something else")
    return LOOKUPS / cpu


def by_valkey() -> float:
    """MGET, with nothing on disk."""
    port, asked = programs.free_port(), scans(RULES)

    def command(*words: str) -> bytes:
        return (f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)).encode()

    def exchange(requests: list[bytes], lines: int) -> int:
        """Counts the values in the answers."""
        with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as answers:
            found = 0
            for request in requests:
                link.sendall(request)
                found += sum(answers.readline().startswith(b"Welcome") for _ in range(lines))
            return found

    start: Command = [CONDA / "valkey-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with servers.serving(start, port) as server, ThreadPoolExecutor(servers.CONNECTIONS) as pool:
        pairs = ((word for n in range(at, at + 1000) for word in (mac(n), text(n))) for at in range(0, RULES, 1000))
        exchange([command("MSET", *words) for words in pairs], 1)
        requests, before = [command("MGET", *scan) for scan in asked], server.cpu_s()
        shares = (requests[first :: servers.CONNECTIONS] for first in range(servers.CONNECTIONS))
        if sum(pool.map(lambda share: exchange(share, 53), shares)) != 2 * LOOKUPS:
            raise SystemExit("Valkey found something else")
        return LOOKUPS / (server.cpu_s() - before)


def lookups() -> None:
    if not CONDA.exists():
        if not shutil.which("micromamba"):
            print("Not run: PostgreSQL and Valkey are fetched with micromamba.")
            return
        create: Command = ["micromamba", "create", "-qy", "-p", CONDA.parent, "-c", "conda-forge"]
        subprocess.run([*create, "postgresql", "valkey-server"], check=True)
    ours, postgres = {rules: by_hub(rules) for rules in (1000, 100_000, RULES)}, by_postgres()
    rows = [("hub", rules, round(rate, -2), memory) for rules, (rate, memory) in ours.items()]
    peers = [("PostgreSQL", RULES, round(postgres, -2), ""), ("Valkey, MGET", RULES, round(by_valkey(), -2), "")]
    table("server | rules | lookups a CPU-second | RSS MiB", [*rows, *peers])
    at_least("lookups a CPU-second, of PostgreSQL's", ours[RULES][0], postgres, 2)
    print(f"- cost with 1,000,000 rules, of that with 1,000: {ours[1000][0] / ours[RULES][0]:.2f}x")
