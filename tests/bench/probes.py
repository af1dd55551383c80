"""What a probe costs while it does not fire."""

import statistics
import time

import targets
import workers
from common import ask, margin, print_table, scratch_home

CONDITIONS = {
    "subtotal < 0": "subtotal < 0",
    "order.tenant == 'nobody'": "order.tenant == 'nobody'",
    "order.items[*]['qty'] > 99": "any(item['qty'] > 99 for item in order.items)",
}
# The budget is lifted, as a probe that rests would look cheaper than it is.
FLAGS = ["--calls", "off", "--probe-budget", "100%"]
COLD_PAIRS = 6
COLD_TARGETS = [
    ("3.9 and 3.10", 1, ["3.9", "3.10"]),
    ("3.11", 5, ["3.11"]),
    ("from 3.12", 0.5, ["3.12", "3.13", "3.14", "3.15"]),
]


def time_probe(python, workload, probe, peer=None):
    commands = {
        "none": workers.command(python, workload),
        "frametap": workers.command(python, workload, agent=FLAGS),
        **({"peer": workers.command(python, workload, peer)} if peer else {}),
    }
    with scratch_home(), workers.started(python, commands) as running:
        while not ask("ps"):
            time.sleep(0.05)
        ask("watch", "bench", *probe, "--background")
        best = workers.best_rounds(running)
        [status] = ask("probes")
        assert (status["state"], status["hits"], status["examined_share"]) == ("armed", 0, 1)
        return best


def cold(python):
    """The extra time, in each of several pairs of processes."""
    bests = [time_probe(python, "library", ["workloads.discount"]) for _ in range(COLD_PAIRS)]
    return [best["frametap"] / best["none"] - 1 for best in bests]


def false_condition(python, when):
    """The ns that a callback adds to a call, if this Python has them, and those that we add."""
    peer = CONDITIONS[when] if python not in ("3.9", "3.10", "3.11") else None
    best = time_probe(python, "discounts", ["workloads.discount", "--when", when], peer)
    return [name in best and (best[name] - best["none"]) / 10_000 for name in ("peer", "frametap")]


def run(options):
    shares = {python: cold(python) for python in options.pythons}
    cells = [f"{100 * statistics.mean(s):.1f} ± {100 * margin(s):.1f}" for s in shares.values()]
    header = ["added to library work", *options.pythons]
    print_table("A probe on a cold function, `--calls off`", header, [["%", *cells]])
    for title, percent, pythons in COLD_TARGETS:
        if pooled := [share for python in pythons for share in shares.get(python, [])]:
            targets.extra_cpu(
                f"A probe on a cold function, {title}", percent, pooled, margin(pooled)
            )

    rows, pairs = [], []
    for when in CONDITIONS:
        times = [false_condition(python, when) for python in options.pythons]
        pairs += [pair for pair in times if pair[0]]
        cells = [
            f"{ours:.0f}" + (f" / {peer:.0f} = {peer / ours:.1f}×" if peer else "")
            for peer, ours in times
        ]
        rows.append([f"`{when}`", *cells])
    header = ["ns added per call: Frametap / a Python callback", *options.pythons]
    print_table("A probe whose condition is false", header, rows)
    if pairs:
        targets.faster("A probe whose condition is false", 3, "a Python callback", "ns", pairs)
