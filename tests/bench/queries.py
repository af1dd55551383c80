"""What long queries cost, in the collector and through the CLI, on a real application's data."""

import subprocess
import time

import workers
from common import ROOT, ask, print_table, program, scratch_home

EVERY_CALL = "--watch pricing.checkout --watch-rate 1000000 --probe-budget 100% --backlog 1GB"
EXPLAIN = ["explain", "bench", "pricing.checkout", "--failed"]


def in_collector(*arguments):
    """The milliseconds that collector_bench gives, by name."""
    output = subprocess.check_output([ROOT / "build/bin/collector_bench", *map(str, arguments)])
    return {name.decode(): float(ms) for name, ms in map(bytes.split, output.splitlines())}


def wall_ms(*arguments):
    def once():
        start = time.perf_counter()
        subprocess.run([program("frametap"), *arguments], capture_output=True, check=True)
        return 1000 * (time.perf_counter() - start)

    return min(once() for _ in range(5))


def serve(python, calls, flags):
    command = workers.command(python, "flask", agent=["--calls", "all", *flags])
    with workers.started(python, {"agent": command}) as running:
        for _ in range(calls // 200 - 4):
            workers.time_round(running["agent"])


def run(options):
    python = options.pythons[-1]
    rows = []
    for calls in (10_000, 100_000):
        with scratch_home() as home:
            serve(python, calls, EVERY_CALL.split())
            [group] = ask("snapshots", "bench", "--group-by", "type(order)")
            assert ask(*EXPLAIN)[0]["path"].endswith("['weight_g']")
            ms = in_collector("explain", home / "store.sqlite")
            through_cli = [
                wall_ms(*EXPLAIN),
                wall_ms("snapshots", "bench", "--group-by", "order.tenant"),
            ]
        ratio = f"{ms['explain'] / ms['decode']:.1f}"
        cells = [f"{each:.0f}" for each in (ms["decode"], ms["explain"], *through_cli)]
        rows.append([f"{group['count']:,}", *cells[:2], ratio, *cells[2:]])
    header = [
        "snapshots",
        "read and decode",
        "**explain**",
        "ratio",
        "by CLI",
        "`--group-by` by CLI",
    ]
    print_table("Snapshots, in ms", header, rows)

    rows = []
    with scratch_home() as home:
        serve(python, 2000, [])
        nodes = len(ask("flame", "bench"))
        for processes in (100, 1000):
            ms = in_collector("profiles", home / "store.sqlite", processes)
            for query in ("top", "flame", "baseline", "function"):
                short, long = ms[f"{query}/600"], ms[f"{query}/86400"]
                rows.append(
                    [processes, query, f"{short:.0f}", f"{long:.0f}", f"{long / short:.1f}"]
                )
    header = ["processes", "query", "10 min", "24 h", "ratio"]
    print_table(f"Profiles of {nodes:,} nodes, in ms", header, rows)
