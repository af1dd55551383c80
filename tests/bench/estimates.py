"""How far the estimates of default mode are from the exact figures, and whether they say so."""

import workers
from common import ask, print_table, scratch_home

SECONDS = 12
CASES = {
    "the shop under gunicorn": "gunicorn",
    "library work": "library",
    "a rhythm of 1 s": "rhythm",
}


def top_after(python, workload, flags, work):
    """The rounds that `work(worker)` did, and `top`."""
    with scratch_home():
        command = workers.command(python, workload, agent=flags)
        with workers.started(python, {"agent": command}) as running:
            rounds = work(running["agent"])
        return rounds, ask("top", "bench")


def do_rounds(count, seconds=0):
    def work(worker):
        return sum(
            workers.begin(worker, seconds) or workers.finish(worker)[0] for _ in range(count)
        )

    return work


def judge(python, workload):
    # Every round makes the same calls, so two exact runs give the calls of any number of rounds.
    none, one = (
        {row["function"]: row["calls"] for row in top}
        for _, top in (
            top_after(python, workload, ["--calls", "all"], do_rounds(n)) for n in (0, 1)
        )
    )
    rounds, top = top_after(python, workload, [], do_rounds(1, SECONDS))
    for row in top:
        before = none.get(row["function"], 0)
        row["exact"] = before + rounds * (one.get(row["function"], 0) - before)
    covered = sum(row["calls_low"] <= row["exact"] <= row["calls_high"] for row in top[:20])
    errors = [row["calls"] / row["exact"] - 1 for row in top if row["recorded_calls"] >= 1000]
    busiest = max(top[:20], key=lambda row: row["calls"])
    return [
        f"{top[0]['recorded_share']:.0%}",
        f"{covered} of {len(top[:20])}",
        f"±{busiest['calls_high'] / busiest['calls'] - 1:.0%}",
        f"{sorted(errors)[len(errors) // 2]:+.1%}",
        f"{max(errors, key=abs):+.1%} of {len(errors)}",
    ]


def run(options):
    rows = [
        [title, python, *judge(python, workload)]
        for title, workload in CASES.items()
        for python in workers.one_for_each_hook(options)
    ]
    header = ["", "Python", "recorded", "intervals that cover", "width", "median error", "worst"]
    print_table("Estimated calls in default mode", header, rows)
