"""What a notification costs the hub, beside Mosquitto, and what subscriptions that do not match add."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from . import programs, servers
from .process import scratch
from .report import at_least, table, target

TOPIC = "city/traffic"
FILTER = "speed >= 0 and lat > 59"


def payloads(count: int) -> list[str]:
    draw = random.Random(1).random
    return [
        f'{{"id":{n % 1000},"speed":{draw() * 120:.2f},"lon":{24 + draw():.6f},"lat":{60 + draw():.6f}}}'
        for n in range(count)
    ]


def by_mosquitto(count: int) -> float:
    """QoS 1, with no filter and nothing on disk."""
    port = programs.free_port()
    common = ["-h", "127.0.0.1", "-p", str(port), "-t", TOPIC, "-q", "1"]
    with scratch() as folder:
        config = f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n"
        command = programs.peer("usr/sbin/mosquitto", "-c", programs.written(folder / "conf", config))
        with servers.serving(command, port) as broker, (folder / "got").open("w") as got:
            subscribe = programs.peer("usr/bin/mosquitto_sub", *common, "-C", str(count), "-W", "120")
            subscriber = subprocess.Popen(subscribe, stdout=got)
            publisher = subprocess.Popen(programs.peer("usr/bin/mosquitto_pub", *common, "-l"), stdin=subprocess.PIPE)
            time.sleep(1)
            before = broker.cpu_s()
            assert publisher.stdin
            publisher.stdin.write("".join(line + "\n" for line in payloads(count)).encode())
            publisher.stdin.flush()
            subscriber.wait()
            cpu = broker.cpu_s() - before
            publisher.kill()
            publisher.wait()
        return (folder / "got").read_text().count("\n") / cpu


def idle_subscription(n: int) -> bytes:
    """Most are on the events' own topic, and only their filters tell them apart."""
    filters = [
        f"speed > {200 + n}",
        f"id = {1000 + n}",
        f"speed >= 0 and lat > {70 + n} and lat < {71 + n}",
        f"speed < -{n + 1} or lon > {26 + n}",
        f"within({62 + n % 300 / 100}, {24 + n // 300 / 100}, 200)",
    ]
    terms = {"topic": ["city/*", TOPIC][n % 2], "where": filters[n % 5], "max_repeats": 1}
    return json.dumps(terms if n % 7 else {"topic": f"town/{n}/#"}).encode()


def receive(hub: servers.Server, path: str, count: int) -> None:
    """Confirms now and then, as the client library does."""
    link, confirmed = hub.connect(), 0
    link.request("GET", path + "/events", headers=hub.headers)
    stream = link.getresponse()
    for arrived, line in enumerate((line for line in iter(stream.readline, b"") if line.startswith(b"id: ")), 1):
        if arrived == count or arrived - confirmed == 5000:
            hub.call(path + "/heartbeat", {"seen": int(line[4:])})
            confirmed = arrived
        if arrived == count:
            return
    raise SystemExit("the stream ended early")


def by_hub(count: int, batch: int, publishers: int, idle: int = 0) -> float:
    """Every event is synced before its answer, and passes a filter. A checkpoint is part of the cost."""
    events = [f'{{"topic":"{TOPIC}","properties":{payload}}}\n' for payload in payloads(count)]
    bodies = ["".join(events[at : at + batch]).encode() for at in range(0, count, batch)]
    with scratch() as folder, servers.hub(folder, "--checkpoint-every", "5s") as hub, ThreadPoolExecutor() as pool:
        hub.post_all("/v1/subscriptions", map(idle_subscription, range(idle)))
        path = "/v1/subscriptions/" + hub.call("/v1/subscriptions", {"topic": TOPIC, "where": FILTER})["id"]
        time.sleep(8 if idle else 0)
        before, received = hub.cpu_s(), pool.submit(receive, hub, path, count)
        hub.post_all("/v1/events", bodies, publishers)
        received.result(timeout=120)
        time.sleep(5)
        return count / (hub.cpu_s() - before)


def notify() -> None:
    mosquitto, usual = by_mosquitto(50_000), by_hub(100_000, 100, 1)
    few, many = by_hub(100_000, 100, 1, 1000), by_hub(100_000, 100, 1, 100_000)
    rows = [
        ("Mosquitto, QoS 1", mosquitto),
        ("hub, 100 events a request", usual),
        ("hub, 20 events a request", by_hub(100_000, 20, 1)),
        ("hub, one a request from 32 publishers", by_hub(50_000, 1, 32)),
        ("hub, one a request from one publisher", by_hub(10_000, 1, 1)),
        ("hub, 100 a request, and 1,000 subscriptions that do not match", few),
        ("hub, 100 a request, and 100,000 such", many),
    ]
    table("server | notifications a CPU-second | of Mosquitto's", ((n, round(r, -2), r / mosquitto) for n, r in rows))
    at_least("notifications a CPU-second", usual, mosquitto, 2)
    target("cost with 100,000 subscriptions, of that with 1,000", few, many, 2)
