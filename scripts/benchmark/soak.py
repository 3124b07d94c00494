"""10,000 devices for ten minutes, with the hub killed five times."""

import http.client
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

from . import servers
from .process import scratch, usage
from .report import table

DEVICES = 10_000
SECONDS = 600
EVERY_S = 20
RECORDS_AN_UPLOAD = 10
# The second half is left alone, since a restart would hide memory that grows.
KILLS_AT_S = [45, 95, 150, 200, 255]


def batch(device: int, upload: int, start: float) -> bytes:
    draw, lines = random.Random(device * 1000 + upload).random, []
    for seq in range(upload * RECORDS_AN_UPLOAD, (upload + 1) * RECORDS_AN_UPLOAD):
        at = round((start - EVERY_S + seq * EVERY_S / RECORDS_AN_UPLOAD) * 1000)
        sensor, values = "gps", f'"lat":{60 + draw():.6f},"lon":{24 + draw():.6f},"speed_mps":{draw() * 30:.1f}'
        if seq % 5 == 0:
            sensor, values = "battery", f'"level_pct":{draw() * 100:.0f},"charging":false'
        lines.append(f'{{"run":"r","seq":{seq},"time":{at},"sensor":"{sensor}","values":{{{values}}}}}\n')
    return "".join(lines).encode()


def carry(hub: servers.Server, tokens: list[str], first: int, start: float) -> tuple[int, int]:
    """Uploads for a share of the devices, each batch until it is acknowledged. Counts retries and duplicates."""
    link, retries, duplicates = hub.connect(), 0, 0
    for upload in range(SECONDS // EVERY_S):
        for device in range(first, DEVICES, servers.CONNECTIONS):
            time.sleep(max(0, start + (upload + device / DEVICES) * EVERY_S - time.time()))
            body, headers = batch(device, upload, start), {"Authorization": f"Bearer {tokens[device]}"}
            while True:
                try:
                    link.request("POST", "/v1/records", body, headers)
                    receipt = json.loads(link.getresponse().read())
                    break
                except (OSError, http.client.HTTPException):
                    link.close()
                    retries += 1
                    time.sleep(0.2)
            if receipt.get("accepted", 0) + receipt.get("duplicates", 0) != RECORDS_AN_UPLOAD:
                raise SystemExit(f"an upload got {receipt}")
            duplicates += receipt["duplicates"]
    return retries, duplicates


def soak() -> None:
    with scratch() as folder, servers.hub(folder) as hub, ThreadPoolExecutor(servers.CONNECTIONS) as pool:
        issued = hub.post_all("/v1/tokens", (json.dumps({"device": f"d{n}"}).encode() for n in range(DEVICES)))
        tokens, start = [json.loads(answer)["token"] for answer in issued], time.time()
        carriers = [pool.submit(carry, hub, tokens, first, start) for first in range(servers.CONNECTIONS)]
        memory, restarts = [], []
        for second in range(SECONDS):
            time.sleep(max(0, start + second - time.time()))
            if second in KILLS_AT_S:
                hub.kill()
                killed = time.time()
                hub.start()
                restarts.append(time.time() - killed)
            memory.append(usage(hub.process.pid).rss_mib)
        retries, duplicates = (sum(counts) for counts in zip(*(each.result() for each in carriers), strict=True))
        hub.stop()
        each = SECONDS // EVERY_S * RECORDS_AN_UPLOAD
        rows, distinct = servers.stored(folder, f"count(*), count(DISTINCT (device, seq)) FILTER (seq < {each})")
    table(
        "acknowledged | in history | distinct | retries | repeats dropped | slowest restart s",
        [(DEVICES * each, rows, distinct, retries, duplicates, max(restarts))],
    )
    minutes = range(SECONDS // 60)
    peaks = [round(max(memory[minute * 60 : minute * 60 + 60])) for minute in minutes]
    table("minute | " + " | ".join(str(minute + 1) for minute in minutes), [["most RSS MiB", *peaks]])
    if not rows == distinct == DEVICES * each:
        raise SystemExit("history does not hold each acknowledged record once")
