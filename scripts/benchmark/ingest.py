"""What it costs the hub to take 1,000 devices' records for good, beside VictoriaMetrics."""

import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import programs, servers
from .process import scratch, usage
from .report import at_least, table

DEVICES = 1000
Values = dict[str, float]
Reading = tuple[str, Values]


def system(draw: random.Random) -> Iterator[list[Reading]]:
    """Each second of a busy machine."""
    free, sent, load = draw.randrange(10**9, 8 * 10**9), draw.randrange(10**9), draw.random() * 2
    while True:
        user, kernel, wait = (round(draw.random() * most, 2) for most in (40, 10, 2))
        free, sent = free + 4096 * draw.randrange(-300, 300), sent + draw.randrange(50_000)
        load = abs(load + draw.uniform(-0.05, 0.05))
        cpu = {"usage_pct": round(user + kernel, 2), "user_pct": user, "system_pct": kernel, "iowait_pct": wait}
        memory: Values = {"total_bytes": 16 * 2**30, "available_bytes": free + 2**31, "free_bytes": free}
        network: Values = {"rx_bytes": sent * 3, "tx_bytes": sent, "rx_packets": sent // 400, "tx_packets": sent // 900}
        yield [
            ("cpu", {**cpu, "cores": 8}),
            ("memory", {**memory, "swap_total_bytes": 2**31, "swap_free_bytes": 2**31}),
            ("load", {f"load_{span}m": round(load / span**0.2, 2) for span in (1, 5, 15)}),
            ("network", {**network, "rx_errors": 0, "tx_errors": 0}),
        ]


def positions(draw: random.Random) -> Iterator[list[Reading]]:
    """Three values of pure noise a record: the worst case for packing and for the cost of a record."""
    while True:
        lat, lon = round(60 + draw.random(), 6), round(24 + draw.random(), 6)
        yield [("gps", {"speed_mps": round(draw.random() * 40, 2), "lat": lat, "lon": lon})]


@dataclass
class Load:
    json_lines: list[bytes]
    line_protocol: list[bytes]
    records: int = 0
    values: int = 0


def make(source: Callable[[random.Random], Iterator[list[Reading]]], seconds: int, uploads: int) -> Load:
    """Each device uploads so many times, each time so many seconds of records."""
    devices, start = [source(random.Random(n)) for n in range(DEVICES)], int(time.time()) - seconds * uploads
    load = Load([], [])
    for upload in range(uploads):
        for device, ticks in enumerate(devices):
            lines, points = [], []
            for second in range(upload * seconds, (upload + 1) * seconds):
                readings = next(ticks)
                for seq, (sensor, values) in enumerate(readings, second * len(readings)):
                    at = (start + second) * 1000 + device
                    head = {"device": f"d{device}", "run": f"{device:016x}", "seq": seq, "time": at, "sensor": sensor}
                    lines.append(json.dumps({**head, "values": values}, separators=(",", ":")) + "\n")
                    fields = ",".join(f"{key}={value}" for key, value in values.items())
                    points.append(f"{sensor},device=d{device} {fields} {at}000000\n")
                    load.records, load.values = load.records + 1, load.values + len(values)
            load.json_lines.append("".join(lines).encode())
            load.line_protocol.append("".join(points).encode())
    return load


def packed(batches: list[bytes]) -> list[bytes]:
    text = b"".join(batch + b"\n" for batch in batches)
    hexes = subprocess.run(os.environ["PACK_BIN"], input=text, capture_output=True, check=True).stdout
    return [bytes.fromhex(line) for line in hexes.decode().splitlines()]


def by_hub(load: Load, bodies: list[bytes]) -> tuple[float, float]:
    with scratch() as folder, servers.hub(folder) as hub:
        before = hub.cpu_s()
        hub.post_all("/v1/records", bodies)
        memory, cpu = usage(hub.process.pid).rss_mib, hub.stop() - before
        if servers.stored(folder, "count(*)") != (load.records,):
            raise SystemExit("the hub's history is not whole")
    return load.values / cpu, memory


def by_victoria(load: Load, bodies: list[bytes]) -> tuple[float, float]:
    port = programs.free_port()
    with scratch() as folder:
        options = [f"-httpListenAddr=127.0.0.1:{port}", f"-storageDataPath={folder}", "-loggerLevel=ERROR"]
        with servers.serving(programs.peer("usr/bin/victoria-metrics", *options), port) as server:
            before = server.cpu_s()
            server.post_all("/write", bodies)
            inserted = f'vm_rows_inserted_total{{type="influx"}} {load.values}\n'.encode()
            while inserted not in server.ask(server.connect(), "GET", "/metrics"):
                time.sleep(1)
            memory, cpu = usage(server.process.pid).rss_mib, server.stop() - before
    return load.values / cpu, memory


def ingest() -> None:
    cases = [
        ("system, 60 s", system, 60, 6),
        ("positions, 600 s", positions, 600, 3),
        ("system, 10 s", system, 10, 20),
        ("positions, 10 s", positions, 10, 50),
    ]
    rows, ratios = [], []
    for name, source, seconds, uploads in cases:
        load = make(source, seconds, uploads)
        step = max(1, 10_000 * len(load.line_protocol) // load.records)
        merged = [b"".join(load.line_protocol[at : at + step]) for at in range(0, len(load.line_protocol), step)]
        ours = [by_hub(load, packed(load.json_lines)), by_hub(load, load.json_lines)]
        theirs = [by_victoria(load, load.line_protocol), by_victoria(load, merged)]
        best = max(rate for rate, _ in theirs)
        rates = [round(rate, -4) for rate, _ in ours + theirs]
        rows.append([name, load.values // len(load.json_lines), *rates, ours[0][1], theirs[0][1]])
        ratios.append((name, ours[0][0], best))
    table(
        "an upload holds | values | hub, packed | hub, JSON lines | VictoriaMetrics | the same, 10,000 lines a request"
        " | hub RSS MiB | its RSS MiB",
        rows,
    )
    for name, ours_rate, best in ratios[:2]:
        at_least(f"values a CPU-second, {name}", ours_rate, best, 2)
