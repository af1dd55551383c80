"""Runs the shop under steady use for a long time, and fails unless every process's memory is flat.

All the while probes come and go, exceptions are raised, queries run, and the service calls `eval`
and `exec` on text that is never the same.
"""

import contextlib
import itertools
import os
import socket
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from common import BENCH, ROOT, ask, print_table, program, scratch_home, under_agent, uplinks

SHOP = ROOT / "deploy" / "demo" / "shop"
REQUESTS_PER_SECOND = 15
ROUND_SECONDS = 5
TABLE_ROWS = 15
# How much more the last quarter's median may be than the third's. The first half fills caches.
FLAT_MB = {"service": 1, "uplink": 1, "collector": 2}

PROBES = [
    ["watch", "shop", "pricing.checkout", "--when", 'order.tenant == "acme"', "--hits", "10"],
    ["trace", "shop", "pricing.checkout", "--hits", "5"],
    ["watch", "shop", "pricing.discount", "--lines", "--hits", "10"],
    ["watch", "shop", "soak_app.generate", "--hits", "10"],
]
QUERIES = [
    ["top", "shop"],
    ["errors", "shop"],
    ["flame", "shop"],
    ["snapshots", "shop", "--limit", "20"],
    ["record", "shop", "--for", "200ms"],
]


def frametap(*arguments):
    command = [program("frametap"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True)


def megabytes(pids):
    """Private memory. Shared memory has a fixed size, and its pages are touched only bit by bit."""
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
    return (
        sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "VmSwap"))) / 1024
    )


def collector_pid(home):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(home / "collector.sock"))
        return connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)


@contextlib.contextmanager
def loaded_shop():
    """Gives the list of the responses' statuses, which grows."""
    sys.path.append(str(SHOP))
    import load

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    gunicorn = [program("gunicorn"), "-w", "2", "-b", f"127.0.0.1:{port}", "--log-level", "warning"]
    command = [*under_agent(None, "--service", "shop"), *gunicorn, "soak_app:app"]
    server = subprocess.Popen(command, cwd=SHOP, env={**os.environ, "PYTHONPATH": str(BENCH)})
    statuses, done = [], threading.Event()

    def send():
        while not done.wait(1 / REQUESTS_PER_SECOND):
            statuses.append(load.send(port, len(statuses)))

    sender = threading.Thread(target=send)
    try:
        while load.send(port, 0) != 200 or len(ask("ps")) < 3:
            if server.poll() is not None:
                sys.exit("gunicorn did not start")
            time.sleep(0.2)
        sender.start()
        yield statuses
    finally:
        done.set()
        if sender.is_alive():
            sender.join()
        server.terminate()
        server.wait()


def sample(minutes, pids):
    """The memory of each kind of process after each round. Prints some rounds as it goes."""
    rounds = max(8, round(minutes * 60 / ROUND_SECONDS))
    samples = {name: [] for name in pids}
    print_table("Private memory in MB", ["minute", *pids], [])
    start = time.monotonic()
    for number, probe, query in zip(
        range(rounds), itertools.cycle(PROBES), itertools.cycle(QUERIES)
    ):
        probe_id = frametap(*probe, "--background", "--ttl", "1m").stdout.strip()
        frametap(*query)
        time.sleep(max(0, start + (number + 1) * ROUND_SECONDS - time.monotonic()))
        # One that has had all its hits is gone already.
        subprocess.run([program("frametap"), "probes", "rm", probe_id], capture_output=True)
        for name, values in samples.items():
            values.append(megabytes(pids[name]))
        if (number + 1) % max(1, rounds // TABLE_ROWS) == 0:
            cells = [(time.monotonic() - start) / 60, *(values[-1] for values in samples.values())]
            print("| " + " | ".join(f"{cell:.1f}" for cell in cells) + " |", flush=True)
    return samples


def growth(values):
    quarter = len(values) // 4
    return statistics.median(values[-quarter:]) - statistics.median(values[-2 * quarter : -quarter])


def run(options):
    with scratch_home() as home, loaded_shop() as statuses:
        service = [row["pid"] for row in ask("ps")]
        pids = {"service": service, "uplink": uplinks(), "collector": [collector_pid(home)]}
        samples = sample(options.minutes, pids)
        dropped = sum(row["dropped"] for row in ask("ps"))
        snapshots = len(ask("snapshots", "shop", "--limit", "100"))
    rows = [[name, f"{growth(values):+.2f}", FLAT_MB[name]] for name, values in samples.items()]
    print_table("Growth from the third quarter to the last, in MB", ["", "growth", "limit"], rows)
    # One order in 50 is meant to fail.
    wrong = sum(status != (500 if n % 50 == 17 else 200) for n, status in enumerate(statuses))
    print(f"\n{len(statuses)} requests, {wrong} with a wrong status; {dropped} items dropped")
    growing = [name for name, values in samples.items() if growth(values) > FLAT_MB[name]]
    if growing or wrong or dropped or not snapshots:
        sys.exit(f"The soak failed. Growing: {', '.join(growing) or 'none'}")
    print("The soak passed.")
