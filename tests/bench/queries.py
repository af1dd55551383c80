"""What queries cost on a real application's data, in the collector and through each interface."""

import subprocess
import time

import interfaces
import targets
from collectors import collector, serve
from common import ROOT, print_table, program, scratch_home

# Snapshots, and processes.
SIZES = {"small": (1000, 4), "usual": (10_000, 100), "large": (100_000, 1000)}
DAY = 86_400


def measure(python, snapshots, processes, on_shards):
    now = int(time.time() - 2135) // 3600 * 3600 + 2135  # 35 min 35 s into an hour.
    with scratch_home() as home:
        serve(python, snapshots)
        subprocess.run([program("frametap"), "stop"], capture_output=True, check=True)
        store = home / "store.sqlite"
        command = [ROOT / "build/bin/collector_bench", store, str(processes), str(now)]
        lines = subprocess.check_output(command, text=True).splitlines()
        through = {}
        for kind in ["two shards"] * on_shards + ["SQLite"]:
            with collector(kind, store):
                time.sleep(3 if kind == "SQLite" else 40)  # For its sums and its retention.
                through[kind] = interfaces.measure((now - DAY, now))
    return {name: float(ms) for name, ms in map(str.split, lines)}, through


def run(options):
    inside, through = {}, {}
    for size, counts in SIZES.items():
        inside[size], through[size] = measure(options.pythons[-1], *counts, size == "usual")

    names = {"decode": "read and decode the snapshots", "explain": "`explain`"}
    for query in ("top", "flame", "baseline", "function"):
        title = "`top --baseline`" if query == "baseline" else f"`{query}`"
        names |= {f"{query}/600": f"{title}, 10 min", f"{query}/{DAY}": f"{title}, 24 h"}
    rows = [
        [title, *(f"{ms[name]:.1f}" for ms in inside.values())] for name, title in names.items()
    ]
    print_table("Queries in the collector", ["CPU ms", *SIZES], rows)

    columns = {size: each["SQLite"] for size, each in through.items()}
    columns["usual, two shards"] = through["usual"]["two shards"]
    rows = [
        [query, *(" / ".join(f"{ms:.0f}" for ms in each[query]) for each in columns.values())]
        for query in columns["usual"]
    ]
    print_table("Queries by interface", [f"ms: {' / '.join(interfaces.NAMES)}", *columns], rows)

    for size in ("usual", "large"):
        ms, (snapshots, processes) = inside[size], SIZES[size]
        pairs = [(ms[f"{query}/600"], ms[f"{query}/{DAY}"]) for query in ("top", "flame")]
        work = f"`top`, `flame` over 24 h of {processes:,} processes"
        targets.within(work, 3, "over 10 min", "ms", pairs)
        work = f"`explain` over {snapshots:,} snapshots"
        targets.within(work, 3, "reading them", "ms", [(ms["decode"], ms["explain"])])
