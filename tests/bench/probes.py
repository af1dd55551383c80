"""What a probe costs while it does not fire."""

import time

import workers
from common import ask, print_table, scratch_home

CONDITIONS = {
    "subtotal < 0": "subtotal < 0",
    "order.tenant == 'nobody'": "order.tenant == 'nobody'",
    "order.items[*]['qty'] > 99": "any(item['qty'] > 99 for item in order.items)",
}
# The budget is lifted, as a probe that rests would look cheaper than it is.
FLAGS = ["--calls", "off", "--probe-budget", "100%"]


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
    best = workers.best_of_generations(
        lambda: time_probe(python, "library", ["workloads.discount"])
    )
    return f"{100 * (best['frametap'] / best['none'] - 1):.1f}"


def false_condition(python, when):
    peer = CONDITIONS[when] if python not in ("3.9", "3.10", "3.11") else None
    best = time_probe(python, "discounts", ["workloads.discount", "--when", when], peer)
    ours, theirs = ((best.get(name, 0) - best["none"]) / 10_000 for name in ("frametap", "peer"))
    return f"{ours:.0f}" + (f" / {theirs:.0f} = {theirs / ours:.1f}×" if peer else "")


def run(options):
    print_table(
        "A probe on a cold function, `--calls off`",
        ["added to library work", *options.pythons],
        [["%", *map(cold, options.pythons)]],
    )
    print_table(
        "A probe whose condition is false",
        ["ns added per call: Frametap / a Python callback", *options.pythons],
        [
            [f"`{when}`", *(false_condition(python, when) for python in options.pythons)]
            for when in CONDITIONS
        ],
    )
