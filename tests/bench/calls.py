"""Added time per call with every call recorded, beside VizTracer, cProfile and the floor."""

import os
import statistics
import subprocess

from common import (
    BENCH,
    ROOT,
    ask,
    cpu_ns,
    print_table,
    program,
    scratch_home,
    under_agent,
    uplinks,
    wait_for_uplinks,
)

CONTENDERS = ["none", "floor", "frametap", "viztracer", "cprofile"]
# Where a process's memory happens to lie moves its time by a few percent, so take several.
GENERATIONS = 4
ROUNDS = 15


def command(python, workload, contender):
    agent = under_agent(python, "--calls", "all") if contender == "frametap" else []
    return [*agent, program("python", python), str(BENCH / "call_worker.py"), workload, contender]


def time_round(worker):
    print(file=worker.stdin, flush=True)
    return int(worker.stdout.readline())


def time_generation(python, workload):
    """Each contender's best round, and the uplink's CPU time for one round."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "build" / "tests" / "bench" / python),
        "PYTHONHASHSEED": "0",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {
        name: subprocess.Popen(command(python, workload, name), env=environment, **pipes)
        for name in CONTENDERS
    }
    for worker in [*workers.values()] * 3:
        time_round(worker)
    [uplink] = uplinks()
    uplink_before = cpu_ns(uplink)
    rounds = [{name: time_round(each) for name, each in workers.items()} for _ in range(ROUNDS)]
    best = {name: min(times[name] for times in rounds) for name in workers}
    best["uplink"] = (cpu_ns(uplink) - uplink_before) / ROUNDS
    for worker in workers.values():
        worker.communicate()
    wait_for_uplinks()
    return best


def measure(python, workload):
    """In ns per call: the time untraced, what each contender adds, and the uplink's."""
    calls = int(subprocess.check_output(command(python, workload, "count")))
    generations = [time_generation(python, workload) for _ in range(GENERATIONS)]
    best = {name: min(times[name] for times in generations) / calls for name in generations[0]}
    return {**best, **{name: best[name] - best["none"] for name in CONTENDERS[1:]}}


def run(options):
    for workload in options.workloads:
        with scratch_home():
            results = {python: measure(python, workload) for python in options.pythons}
            assert not any(process["dropped"] for process in ask("ps")), "calls were dropped"
        labels = {
            "none": "untraced",
            "floor": "floor adds",
            "frametap": "**Frametap adds**",
            "viztracer": "VizTracer adds",
            "cprofile": "cProfile adds",
            "uplink": "uplink, in its own process",
        }
        rows = [
            [label, *(f"{result[name]:.0f}" for result in results.values()), ""]
            for name, label in labels.items()
        ]
        for label, over, under in [
            ("VizTracer / Frametap", "viztracer", "frametap"),
            ("VizTracer / floor", "viztracer", "floor"),
            ("Frametap / floor", "frametap", "floor"),
        ]:
            ratios = [result[over] / max(result[under], 0.1) for result in results.values()]
            rows.append([label, *(f"{each:.2f}" for each in [*ratios, statistics.geometric_mean(ratios)])])
        print_table(f"Every call recorded: {workload}", ["ns per call", *results, "geometric mean"], rows)
