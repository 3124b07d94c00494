"""Starts programs, and reads what they cost from the kernel."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

WORK = Path(os.environ["BENCH_WORK"])
Command = Sequence[str | Path]


@dataclass
class Usage:
    """Counters since the start, and memory now."""

    cpu_ms: float
    wakeups: int
    disk_bytes: int
    rss_mib: float
    anon_mib: float


def numbers(path: Path) -> dict[str, int]:
    rows = (line.split() for line in path.read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def usage(*pids: int) -> Usage:
    """Summed over processes. A wake-up is a voluntary context switch of any thread."""
    folders = [Path(f"/proc/{pid}") for pid in pids]
    memory = [numbers(folder / "smaps_rollup") for folder in folders]
    return Usage(
        # The clock id that clock_getcpuclockid(3) gives.
        cpu_ms=sum(time.clock_gettime((~pid << 3) | 2) for pid in pids) * 1000,
        wakeups=sum(numbers(task)["voluntary_ctxt_switches"] for f in folders for task in f.glob("task/*/status")),
        disk_bytes=sum(numbers(folder / "io")["write_bytes"] for folder in folders),
        rss_mib=sum(m["Rss"] for m in memory) / 1024,
        anon_mib=sum(m["Anonymous"] for m in memory) / 1024,
    )


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder on the same disk as the build, where /tmp might be memory."""
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


@contextlib.contextmanager
def running(command: Command) -> Iterator[int]:
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield process.pid
        finally:
            ended_early = process.poll() is not None
            process.kill()
            process.wait()
            if ended_early:
                log.seek(0)
                raise SystemExit(f"{command} ended early:\n{log.read().decode()}")


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    peak_mib: float


def cost(command: Command, source: Path = Path(os.devnull), output: Path = Path(os.devnull)) -> Cost:
    """Runs a command to its end. GNU time measures it: a child of Python would inherit its peak memory."""
    with source.open("rb") as stdin, output.open("wb") as stdout, tempfile.NamedTemporaryFile("r") as peak:
        start = time.monotonic()
        timed: Command = [WORK / "peers/usr/bin/time", "--format=%M", f"--output={peak.name}", *command]
        _, status, used = os.wait4(subprocess.Popen(timed, stdin=stdin, stdout=stdout).pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        return Cost(used.ru_utime + used.ru_stime, time.monotonic() - start, int(peak.read()) / 1024)
