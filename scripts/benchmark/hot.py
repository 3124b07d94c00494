"""Writes `agent/hot.ld`: the functions that an agent keeps calling, those of every tick first."""

import collections
import re
import subprocess
import time
from pathlib import Path

from . import programs
from .process import running, scratch
from .receiver import Receiver
from .sampling import system_sensors

TICKS_A_SECOND, WARM_UP_S, WINDOW_S = 4, 30, 10
HEAD = "/* Written by `scripts/bench hot`. See build.rs. */\n"


def calls_in(profile: str) -> collections.Counter[str]:
    calls: collections.Counter[str] = collections.Counter()
    for name, count in re.findall(r"^cfn=([^'\n]+).*\ncalls=(\d+)", profile, re.MULTILINE):
        calls[name] += int(count)
    return calls


def pattern(symbol: str) -> str:
    """Without the hashes, which change with every build."""
    symbol = re.sub(r"17h[0-9a-f]{16}E.*|\.\d+$", "*", symbol)
    return re.sub(r"[^\w*]", "?", re.sub(r"Cs\w+?_", "Cs*_", symbol) if symbol.startswith("_R") else symbol)


def write_list() -> None:
    """Needs valgrind, and a program with symbols: set CARGO_PROFILE_RELEASE_STRIP=false."""
    with scratch() as folder:
        sinks = (
            programs.umfeld_sink(Receiver().url, form, "2s").replace("cloud", form) for form in ["jsonl", "packed"]
        )
        config = system_sensors(TICKS_A_SECOND) + '[outbox]\nsync_every = "2s"\n' + "".join(sinks)
        options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={folder}/out"]
        with running(["valgrind", *options, *programs.umfeld(folder, config), "run"]) as pid:
            for wait, action in [(WARM_UP_S, "--zero"), (WINDOW_S, "--dump")]:
                time.sleep(wait)
                subprocess.run(["callgrind_control", action, str(pid)], check=True, capture_output=True)
        calls = calls_in((folder / "out.1").read_text())

    every_tick = {name: count >= TICKS_A_SECOND * WINDOW_S * 0.9 for name, count in calls.items()}
    names = sorted(
        (name for name in calls if re.fullmatch(r"_(ZN|R).*|__[a-z]+[ti]i?df", name)),
        key=lambda n: (not every_tick[n], n),
    )
    if not names:
        raise SystemExit("The program has no symbols: set CARGO_PROFILE_RELEASE_STRIP=false.")
    lines = "".join(f"*(.text.{name} .text.unlikely.{name})\n" for name in dict.fromkeys(map(pattern, names)))
    Path("agent/hot.ld").write_text(f"{HEAD}SECTIONS {{ .text.hot : {{\n{lines}}} }} INSERT BEFORE .text;\n")
    print(f"Listed {len(names)} functions.")
