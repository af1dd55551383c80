"""What a collector takes in, from a load generator that speaks the real protocol."""

import contextlib
import dataclasses
import os
import re
import sqlite3
import subprocess
import time
from pathlib import Path

import targets
import workers
from collectors import STORES, collector, serve
from common import ROOT, ask, cpu_ns, print_table, scratch_home

SNAPSHOTS_PER_COMMIT = 1000


@dataclasses.dataclass
class Run:
    items: float
    bytes: float
    seconds: float
    collector_seconds: float
    cluster_seconds: float
    peak_mb: float
    stored_bytes: float


def load(real, store, work):
    with collector(store) as (process, servers):
        before = [cpu_ns(each.pid) for each in (process, *servers)]
        output = subprocess.check_output([ROOT / "build/bin/load_generator", real, work])
        time.sleep(8 if work == "fleet" else 0)  # For the last sums.
        own, *others = (
            (cpu_ns(each.pid) - start) / 1e9 for each, start in zip((process, *servers), before)
        )
        peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        metrics = subprocess.check_output([ROOT / ".venv/bin/frametap", "metrics"], text=True)
        stored = float(re.search(r"^frametap_store_bytes (.*)", metrics, re.M)[1])
        return Run(*map(float, output.split()), own, sum(others), int(peak_kb[1]) / 1024, stored)


def plain_inserts_per_second(folder, size):
    rows = [(os.urandom(size),) for _ in range(SNAPSHOTS_PER_COMMIT)]
    with contextlib.closing(sqlite3.connect(folder / "plain.sqlite")) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (body)"
        )
        start = time.perf_counter()
        for _ in range(300):
            with database:
                database.executemany("INSERT INTO rows VALUES (?)", rows)
        return 300 * len(rows) / (time.perf_counter() - start)


def record_a_saturated_process(python):
    """Its events a second."""
    with workers.started(
        python, {"agent": workers.command(python, "library", agent=[])}
    ) as running:
        workers.begin(running["agent"], 3)
        [recorded] = ask("record", "bench", "--for", "2s")
        workers.finish(running["agent"])
    return recorded["events"] / 2


def run(options):
    python, runs = options.pythons[-1], {}
    with scratch_home() as home:
        events_per_second = record_a_saturated_process(python)
        runs["events"] = [load(home / "store.sqlite", store, "events") for store in STORES]
    with scratch_home() as home:
        serve(python, 10_000)
        for work in ("snapshots", "fleet"):
            runs[work] = [load(home / "store.sqlite", store, work) for store in STORES]
        size = round(runs["snapshots"][0].bytes / runs["snapshots"][0].items)
        plain = plain_inserts_per_second(home, size)

    def agents_per_core(run):
        return run.items / run.collector_seconds / events_per_second

    figures = [
        (f"snapshots of {size:,} bytes, a second", "snapshots", lambda r: r.items / r.seconds),
        ("bytes stored for each", "snapshots", lambda r: r.stored_bytes / r.items),
        ("raw events, MB a second", "events", lambda r: r.bytes / r.seconds / 1e6),
        ("saturated processes for each collector core", "events", agents_per_core),
        ("1,000 processes: seconds to take a minute's windows", "fleet", lambda r: r.seconds),
        ("% of a core, collector", "fleet", lambda r: 100 * r.collector_seconds / 60),
        ("% of a core, ClickHouse", "fleet", lambda r: 100 * r.cluster_seconds / 60),
        ("the collector's peak memory, MB", "fleet", lambda r: r.peak_mb),
        ("bytes stored for each window", "fleet", lambda r: r.stored_bytes / r.items),
    ]
    rows = [[title, *(f"{of(run):,.0f}" for run in runs[work])] for title, work, of in figures]
    print_table("Ingest", ["", *STORES], rows)

    for store, snapshots, events, fleet in zip(
        STORES, runs["snapshots"], runs["events"], runs["fleet"]
    ):
        rate, agents = snapshots.items / snapshots.seconds, agents_per_core(events)
        cores = fleet.collector_seconds / 60
        targets.add(
            f"Ingest snapshots, {store}",
            "half the rate",
            f"plain SQLite inserts: {plain:,.0f}/s",
            f"{rate:,.0f}/s",
            f"{rate / plain:.2f}×",
            rate >= plain / 2,
        )
        targets.add(
            f"Ingest raw events, {store}",
            "20 processes a core",
            "",
            f"{agents:.0f}",
            f"{agents / 20:.1f}×",
            agents >= 20,
        )
        targets.add(
            f"A fleet of 1,000, {store}",
            "one core, 512 MB",
            "",
            f"{cores:.2f} cores, {fleet.peak_mb:.0f} MB",
            f"{1 / cores:.1f}×",
            cores <= 1 and fleet.peak_mb <= 512 and fleet.seconds < 62,
        )
