"""How each program is set up for a job, and how its requests are counted."""

import importlib
import json
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .process import WORK, Command

PEERS = WORK / "peers"
UMFELD = os.environ["UMFELD_BIN"]


def peer(program: str, *arguments: str | Path) -> Command:
    libraries = ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu", "usr/lib/syslog-ng"]
    return ["env", "LD_LIBRARY_PATH=" + ":".join(str(PEERS / path) for path in libraries), PEERS / program, *arguments]


def written(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def umfeld(folder: Path, config: str) -> Command:
    """Add the command's name to this."""
    return [UMFELD, "--state-dir", folder / "state", "--config", written(folder / "umfeld.toml", config)]


def umfeld_sink(url: str, form: str, every: str = "10s") -> str:
    return f'[sinks.cloud]\nurl = "{url}"\nformat = "{form}"\nevery = "{every}"\n'


def json_lines(body: bytes, form: str) -> bytes:
    if form != "packed":
        return body
    return subprocess.run([UMFELD, "decode", "packed", "-"], input=body, capture_output=True, check=True).stdout


def umfeld_values(body: bytes, form: str) -> int:
    records = map(json.loads, json_lines(body, form).splitlines())
    return sum(len(fields) for record in records for fields in [record["values"], *record.get("nodes", [])])


def collectd(folder: Path, url: str, hz: int) -> Command:
    config = f"""
        Hostname "device"
        FQDNLookup false
        BaseDir "{folder}"
        PluginDir "{PEERS}/usr/lib/collectd"
        TypesDB "{PEERS}/usr/share/collectd/types.db"
        Interval {1 / hz}
        ReadThreads 1
        WriteThreads 1
        LoadPlugin cpu
        LoadPlugin memory
        LoadPlugin load
        LoadPlugin interface
        <LoadPlugin write_http>
          FlushInterval 10
        </LoadPlugin>
        <Plugin cpu>
          ReportByCpu false
        </Plugin>
        <Plugin interface>
          Interface "lo"
        </Plugin>
        <Plugin write_http>
          <Node "sink">
            URL "{url}"
            Format "JSON"
            BufferSize 131072
          </Node>
        </Plugin>
    """
    return peer("usr/sbin/collectd", "-f", "-C", written(folder / "collectd.conf", config + "\n"))


def collectd_values(body: bytes) -> int:
    return sum(len(item["values"]) for item in json.loads(body))


def vmagent(folder: Path, url: str, *arguments: str) -> Command:
    sending = [f"-remoteWrite.url={url}", "-remoteWrite.queues=1", "-remoteWrite.flushInterval=10s"]
    return peer(
        "usr/bin/vmagent", "-loggerLevel=ERROR", f"-remoteWrite.tmpDataPath={folder}/queue", *sending, *arguments
    )


def vmagent_with_exporter(folder: Path, url: str) -> list[Command]:
    address = f"127.0.0.1:{free_port()}"
    scrape = {
        "job_name": "n",
        "scrape_interval": "1s",
        "scrape_timeout": "1s",
        "static_configs": [{"targets": [address]}],
    }
    config = written(folder / "scrape.yml", json.dumps({"scrape_configs": [scrape]}))
    collectors = [
        "disable-defaults",
        "cpu",
        "meminfo",
        "loadavg",
        "netdev",
        "netdev.device-exclude=",
        "netdev.device-include=^lo$",
    ]
    options = [f"--web.listen-address={address}", "--web.disable-exporter-metrics", "--log.level=error"]
    return [
        peer("usr/bin/prometheus-node-exporter", *options, *(f"--collector.{name}" for name in collectors)),
        vmagent(folder, url, "-httpListenAddr=", f"-promscrape.config={config}", "-promscrape.disableCompression"),
    ]


def vmagent_values(body: bytes) -> int:
    """Samples are field 2 of each time series in a Prometheus remote-write request."""
    request = importlib.import_module("snappy").uncompress(body)
    return sum(number == 2 for _, series in messages(request) for number, _ in messages(series))


def messages(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The fields of a protobuf message that holds only other messages."""
    at = 0
    while at < len(data):
        number, size, shift = data[at] >> 3, 0, 0
        while True:
            at += 1
            size, shift = size | (data[at] & 127) << shift, shift + 7
            if data[at] < 128:
                break
        yield number, data[at + 1 : at + 1 + size]
        at += 1 + size


def syslog_ng(folder: Path, url: str, lines: Path) -> Command:
    """It passes the lines on untouched, through its reliable disk buffer."""
    config = f"""@version: 3.38
        options {{ use-dns(no); dns-cache(no); stats-freq(0); time-reopen(1); }};
        log {{
          source {{ file("{lines}" flags(no-parse) log-iw-size(100000) log-fetch-limit(1000)); }};
          destination {{
            http(url("{url}") method("POST") body("$MSG") batch-lines(1000) batch-timeout(1000)
                 disk-buffer(reliable(yes) disk-buf-size(1073741824) dir("{folder}")));
          }};
          flags(flow-control);
        }};
    """
    files: Command = [
        "-f",
        written(folder / "conf", config),
        "-R",
        folder / "persist",
        "-p",
        folder / "pid",
        "-c",
        folder / "ctl",
    ]
    return peer("usr/sbin/syslog-ng", "-F", "--no-caps", f"--module-path={PEERS}/usr/lib/syslog-ng/3.38", *files)
