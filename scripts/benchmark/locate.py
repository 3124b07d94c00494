"""What it costs to locate UJIIndoorLoc's scans, beside scikit-learn's brute-force neighbours."""

import gzip
import importlib
import itertools
import json
import os
import time
from pathlib import Path
from typing import Any

from .process import cost, scratch
from .report import table, target

Row = dict[str, Any]
ACCESS_POINTS = 520
# So many queries outweigh the noise in the time to load.
REPEATS = 200


def rows(name: str) -> list[Row]:
    with gzip.open(Path(os.environ["UMFELD_DATA"], "fingerprints/uji", f"{name}.jsonl.gz")) as lines:
        return [row for row in map(json.loads, lines) if row["rssi"]]


def records(scans: list[Row], keys: list[str]) -> str:
    def line(row: Row) -> str:
        nodes = [{"mac": mac, "rssi_dbm": dbm} for mac, dbm in row["rssi"].items()]
        return json.dumps({"sensor": "wifi", "values": {key: row[key] for key in keys}, "nodes": nodes}) + "\n"

    return "".join(map(line, scans))


def umfeld(survey: list[Row], scans: list[Row]) -> tuple[float, float]:
    """Seconds of CPU to load, and for a query. Both include reading JSON, and a query writing it."""
    with scratch() as folder:
        (folder / "survey").write_text(records(survey, ["x", "y", "floor", "building"]))
        (folder / "scans").write_text(records(scans, []) * REPEATS)
        command = [os.environ["UMFELD_HUB_BIN"], "locate", "--survey", str(folder / "survey")]
        load, whole = (min(cost([*command, f]).cpu_s for _ in range(3)) for f in (os.devnull, str(folder / "scans")))
    return load, (whole - load) / (len(scans) * REPEATS)


def scikit_learn(survey: list[Row], scans: list[Row]) -> dict[str, tuple[float, float]]:
    """The same for each setting: on one thread, with all scans in one call, from matrices that are ready."""
    numpy, sparse, neighbors, threads = map(
        importlib.import_module, ["numpy", "scipy.sparse", "sklearn.neighbors", "threadpoolctl"]
    )

    def matrix(some: list[Row], kind: str, layout: str) -> Any:
        dense = numpy.zeros((len(some), ACCESS_POINTS), kind)
        for at, row in enumerate(some):
            for name, dbm in row["rssi"].items():
                dense[at, int(name.removeprefix("WAP")) - 1] = dbm + 105
        return sparse.csr_matrix(dense) if layout == "sparse" else dense

    costs = {}
    for metric, kind, layout in itertools.product(["euclidean", "cosine"], ["float32", "float64"], ["dense", "sparse"]):
        known, asked = matrix(survey, kind, layout), matrix(scans, kind, layout)
        runs = []
        with threads.threadpool_limits(1):
            for _ in range(3):
                start = time.process_time()
                model = neighbors.NearestNeighbors(n_neighbors=1, algorithm="brute", metric=metric).fit(known)
                loaded = time.process_time()
                model.kneighbors(asked)
                runs.append((loaded - start, (time.process_time() - loaded) / len(scans)))
        costs[f"scikit-learn, {metric}, {layout} {kind}"] = min(runs, key=lambda run: run[1])
    return costs


def locate() -> None:
    survey, scans = rows("train"), rows("test")
    ours, theirs = umfeld(survey, scans), scikit_learn(survey, scans)
    costs = [("umfeld-hub locate", ours), *sorted(theirs.items(), key=lambda item: item[1][1])]
    table("program | CPU to load, ms | CPU a query, µs", [(name, a * 1e3, b * 1e6) for name, (a, b) in costs])
    target("CPU a query, to scikit-learn's quickest", ours[1], min(query for _, query in theirs.values()), 0.1)
