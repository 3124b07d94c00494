"""Runs the jobs that are named, or all."""

import sys

from . import bulk, hot, ingest, locate, lookups, notify, sampling, soak, survey

JOBS = {
    "1hz": sampling.at_1_hz,
    "100hz": sampling.at_100_hz,
    "walks": bulk.walks,
    "forward": bulk.forward,
    "sensors": sampling.each_sensor,
    "backlog": bulk.backlog,
    "survey": survey.survey,
    "ingest": ingest.ingest,
    "notify": notify.notify,
    "lookups": lookups.lookups,
    "locate": locate.locate,
    "soak": soak.soak,
}

if sys.argv[1:] == ["hot"]:
    hot.write_list()
    sys.exit()
if unknown := set(sys.argv[1:]) - JOBS.keys():
    sys.exit(f"no such job: {', '.join(unknown)}; there are {', '.join(JOBS)}")
for name in sys.argv[1:] or JOBS:
    print(f"\n## {name}\n", flush=True)
    JOBS[name]()
