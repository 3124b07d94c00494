"""What it costs to sample and ship at a steady rate. The programs of one job run at the same time."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import programs
from .process import Command, running, scratch, usage
from .receiver import Receiver
from .report import table, target

# A window that starts between two shipments holds a whole number of them.
WARM_UP_S, WINDOW_S = 25, 60
SENSORS = "cpu memory load network disk battery temperature light acceleration magnetic_field wifi ble gps"


@dataclass
class Contender:
    commands: Callable[[Path, str], list[Command]]
    values_in: Callable[[bytes], int]


@dataclass
class Result:
    """Per minute, except for memory and the last three."""

    cpu_ms: float
    wakeups: float
    disk_bytes: float
    rss_mib: float
    anon_mib: float
    values_per_s: float
    bytes_per_value: float


def measure(contenders: Mapping[str, Contender]) -> dict[str, Result]:
    with contextlib.ExitStack() as stack:
        receivers, pids = {}, {}
        for name, contender in contenders.items():
            receivers[name] = Receiver()
            commands = contender.commands(stack.enter_context(scratch()), receivers[name].url)
            pids[name] = [stack.enter_context(running(command)) for command in commands]
            # Apart in the second, so that none warms the kernel's caches for the next.
            time.sleep(1 / len(contenders))
        time.sleep(WARM_UP_S - 1)
        before, start = {name: usage(*pids[name]) for name in pids}, time.monotonic()
        time.sleep(WINDOW_S)
        after, end = {name: usage(*pids[name]) for name in pids}, time.monotonic()

    results, minutes = {}, (end - start) / 60
    for name, contender in contenders.items():
        posts = [post for post in receivers[name].posts if start <= post.time < end]
        values = sum(contender.values_in(post.body) for post in posts)
        was, now = before[name], after[name]
        results[name] = Result(
            cpu_ms=(now.cpu_ms - was.cpu_ms) / minutes,
            wakeups=(now.wakeups - was.wakeups) / minutes,
            disk_bytes=(now.disk_bytes - was.disk_bytes) / minutes,
            rss_mib=now.rss_mib,
            anon_mib=now.anon_mib,
            values_per_s=values / minutes / 60,
            bytes_per_value=sum(post.header_bytes + len(post.body) for post in posts) / max(values, 1),
        )
    table(
        "program | CPU ms/min | wake-ups/min | disk B/min | RSS MiB | of it private | values/s | wire B/value",
        ([name, *vars(result).values()] for name, result in results.items()),
    )
    return results


def umfeld(sensors: str, form: str = "packed") -> Contender:
    return Contender(
        lambda folder, url: [[*programs.umfeld(folder, sensors + programs.umfeld_sink(url, form)), "run"]],
        partial(programs.umfeld_values, form=form),
    )


def system_sensors(hz: int) -> str:
    tables = (f'[sensors.{name}]\nevery = "{1000 // hz}ms"\n' for name in ["cpu", "memory", "load", "network"])
    return "".join(tables) + 'interfaces = ["lo"]\n'


def against_collectd(hz: int) -> dict[str, Contender]:
    sensors = system_sensors(hz)
    return {
        "umfeld, packed": umfeld(sensors),
        "umfeld, jsonl": umfeld(sensors, "jsonl"),
        "collectd": Contender(lambda folder, url: [programs.collectd(folder, url, hz)], programs.collectd_values),
    }


def at_1_hz() -> None:
    vmagent = Contender(programs.vmagent_with_exporter, programs.vmagent_values)
    results = measure({**against_collectd(1), "vmagent with node exporter": vmagent, "umfeld, idle": umfeld("")})
    for name in ["umfeld, packed", "umfeld, jsonl"]:
        target(f"{name}: CPU", results[name].cpu_ms, results["collectd"].cpu_ms, 0.5)
        target(f"{name}: RSS", results[name].rss_mib, results["collectd"].rss_mib, 0.5)
        target(f"{name}: wake-ups", results[name].wakeups, results["collectd"].wakeups, 0.25)
    theirs = results["vmagent with node exporter"].bytes_per_value
    target("umfeld, packed: bytes a value", results["umfeld, packed"].bytes_per_value, theirs, 0.2)


def at_100_hz() -> None:
    results = measure(against_collectd(100))
    for name in ["umfeld, packed", "umfeld, jsonl"]:
        target(f"{name}: CPU", results[name].cpu_ms, results["collectd"].cpu_ms, 0.4)


def each_sensor() -> None:
    """Each sensor that works here, alone in an agent: radio scans every 10 s, and the others each second."""
    settings = {
        name: f'[sensors.{name}]\nevery = "{10 if name in ("wifi", "ble") else 1}s"\n' for name in SENSORS.split()
    }
    with scratch() as folder:
        read = [*programs.umfeld(folder, ""), "read"]
        working = {name: text for name, text in settings.items() if works([*read, name])}
    working["exec"] = f'[sensors.exec.echo]\nevery = "1s"\ncommand = {json.dumps(["echo", "a=1"])}\n'
    measure({name: umfeld(text) for name, text in working.items()})
    print("Not on this machine:", ", ".join(name for name in settings if name not in working) or "none")


def works(command: Command) -> bool:
    with open(os.devnull, "wb") as nowhere:
        return subprocess.run(command, stdout=nowhere, stderr=nowhere, check=False).returncode == 0
