"""Large amounts of records: their size, and the cost of moving them."""

import gzip
import http.client
import json
import lzma
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

from . import programs
from .process import Cost, cost, running, scratch, usage
from .receiver import Receiver
from .report import table, target

LINES = 1_000_000
OUTBOX = '[outbox]\nmax_size = "4 GiB"\n'


def walks() -> None:
    if "UMFELD_DATA" not in os.environ:
        print("Not run: UMFELD_DATA is not set.")
        return
    rows = []
    for walk in sorted(Path(os.environ["UMFELD_DATA"], "survey/walks").glob("*.jsonl.gz")):
        with scratch() as folder, gzip.open(walk) as events:
            scans = [event for event in map(json.loads, events) if event["type"] == "wifi"]
            lines = [json.dumps({"sensor": "wifi", "time": scan["t_ms"], "values": {}, "nodes": [
                {"mac": ap["bssid"], "ssid": ap["ssid"], "rssi_dbm": ap["rssi"], "freq_mhz": ap["freq"],
                 "age_s": (scan["t_ms"] - ap["seen_ms"]) // 1000}
                for ap in scan["aps"]
            ]}) for scan in scans]  # fmt: skip
            umfeld = programs.umfeld(folder, "")
            cost([*umfeld, "put"], programs.written(folder / "scans", "\n".join(lines)))
            for form in ["jsonl", "packed"]:
                cost([*umfeld, "export", "--format", form], output=folder / form)
            text, packed = (folder / "jsonl").read_bytes(), (folder / "packed").read_bytes()
            if programs.json_lines(packed, "packed") != text:
                raise SystemExit(f"{walk} does not read back")
            readings = sum(len(scan["aps"]) for scan in scans)
            rows.append((walk.name.split(".")[0], readings, len(text), len(lzma.compress(text)), len(packed)))
    rows.append(
        ("all", sum(r[1] for r in rows), sum(r[2] for r in rows), sum(r[3] for r in rows), sum(r[4] for r in rows))
    )
    table("walk | readings | JSON lines | xz | packed | packed / xz", ([*row, row[4] / row[3]] for row in rows))
    target("packed size", rows[-1][4], rows[-1][3], 0.33)


def write_rows(path: Path) -> Path:
    """Positions and speeds of 1,000 vehicles, the same in each run."""
    draw = random.Random(1).random
    with path.open("w") as out:
        for n in range(LINES):
            values = f'"id":{n % 1000},"speed":{draw() * 120:.2f},"lon":{24 + draw():.6f},"lat":{60 + draw():.6f}'
            out.write(f'{{"sensor":"car","values":{{{values}}}}}\n')
    return path


def await_all(receiver: Receiver, count: Callable[[bytes], int]) -> None:
    seen, records, give_up = 0, 0, time.monotonic() + 600
    while records < LINES:
        if time.monotonic() > give_up:
            raise SystemExit(f"only {records} records arrived")
        time.sleep(0.2)
        for post in receiver.posts[seen:]:
            seen, records = seen + 1, records + count(post.body)


def by_umfeld(folder: Path, rows: Path, receiver: Receiver, form: str) -> tuple[float, float]:
    umfeld = programs.umfeld(folder, programs.umfeld_sink(receiver.url, form))
    put, flush = cost([*umfeld, "put"], rows), cost([*umfeld, "flush", "--timeout", "10m"])
    await_all(receiver, lambda body: programs.json_lines(body, form).count(b"\n"))
    return put.cpu_s + flush.cpu_s, max(put.peak_mib, flush.peak_mib)


def by_syslog_ng(folder: Path, rows: Path, receiver: Receiver) -> tuple[float, float]:
    with running(programs.syslog_ng(folder, receiver.url, rows)) as pid:
        await_all(receiver, lambda body: body.count(b'"sensor"'))
        used = usage(pid)
    return used.cpu_ms / 1000, used.rss_mib


def by_vmagent(folder: Path, rows: Path, receiver: Receiver) -> tuple[float, float]:
    """It takes its own format, of one value and one label a line. With the endpoint down and little
    memory, the lines go through its disk queue."""
    port = programs.free_port()
    with rows.open() as text:
        lines = [
            json.dumps(
                {
                    "metric": {"__name__": "v", "id": str(row["id"])},
                    "values": [row["speed"]],
                    "timestamps": [179 * 10**10 + n],
                }
            )
            for n, row in enumerate(json.loads(line)["values"] for line in text)
        ]
    with running(
        programs.vmagent(folder, receiver.url, f"-httpListenAddr=127.0.0.1:{port}", "-memory.allowedBytes=4MB")
    ) as pid:
        time.sleep(2)
        receiver.down = True
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for at in range(0, LINES, 10_000):
            connection.request("POST", "/api/v1/import", "\n".join(lines[at : at + 10_000]))
            connection.getresponse().read()
        receiver.down = False
        await_all(receiver, programs.vmagent_values)
        used = usage(pid)
    return used.cpu_ms / 1000, used.rss_mib


def forward() -> None:
    ways: dict[str, Callable[[Path, Path, Receiver], tuple[float, float]]] = {
        "umfeld, jsonl": lambda folder, rows, receiver: by_umfeld(folder, rows, receiver, "jsonl"),
        "umfeld, packed": lambda folder, rows, receiver: by_umfeld(folder, rows, receiver, "packed"),
        "syslog-ng, reliable buffer": by_syslog_ng,
        "vmagent, one value a line": by_vmagent,
    }
    results = {}
    with scratch() as data:
        rows = write_rows(data / "rows")
        for name, way in ways.items():
            with scratch() as folder:
                receiver = Receiver()
                cpu_s, rss_mib = way(folder, rows, receiver)
                results[name] = (
                    cpu_s,
                    rss_mib,
                    sum(post.header_bytes + len(post.body) for post in receiver.posts) / 1e6,
                )
    table("program | CPU s | RSS MiB | wire MB", ([name, *result] for name, result in results.items()))
    for name in ["umfeld, jsonl", "umfeld, packed"]:
        target(f"{name}: CPU", results[name][0], results["syslog-ng, reliable buffer"][0], 0.1)


def backlog() -> None:
    """Each command with one record queued, with 1,000,000, and with over 2 GB."""
    columns: list[dict[str, Cost]] = []
    with scratch() as data:
        rows = write_rows(data / "rows")
        with rows.open() as text:
            one = programs.written(data / "one", text.readline())
        for source, times in [(one, 1), (rows, 1), (rows, 40)]:
            with scratch() as folder:
                umfeld = programs.umfeld(folder, OUTBOX + programs.umfeld_sink(Receiver(keeps=False).url, "jsonl"))
                puts = [cost([*umfeld, "put"], source) for _ in range(times)]
                print(f"{sum(file.stat().st_size for file in folder.glob('state/outbox/*.log.*')):,} bytes queued")
                put = Cost(sum(p.cpu_s for p in puts), sum(p.wall_s for p in puts), max(p.peak_mib for p in puts))
                commands = ["status", "export", "export --format packed", "flush --timeout 1h", "resend cloud"]
                columns.append({"put": put} | {command: cost([*umfeld, *command.split()]) for command in commands})
    print()
    table(
        "command | one record | 1,000,000 | 40,000,000",
        (
            [f"`{name}`", *(f"{c[name].wall_s:.3f} s, {c[name].peak_mib:.1f} MiB" for c in columns)]
            for name in columns[0]
        ),
    )
