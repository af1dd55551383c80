"""Added time per call with every call recorded, beside VizTracer, cProfile and the floor."""

import statistics

import workers
from common import ask, cpu_ns, print_table, scratch_home, uplinks

PEERS = ["none", "floor", "viztracer", "cprofile"]


def time_generation(python, workload):
    """Each contender's best round, and the uplink's CPU time for one round."""
    commands = {name: workers.command(python, workload, name) for name in PEERS}
    commands["frametap"] = workers.command(python, workload, agent=["--calls", "all"])
    with workers.started(python, commands) as running:
        [uplink] = uplinks()
        before = cpu_ns(uplink)
        best = workers.best_rounds(running)
        return {**best, "uplink": (cpu_ns(uplink) - before) / workers.ROUNDS}


def measure(python, workload):
    """In ns per call: the time untraced, what each contender adds, and the uplink's."""
    calls = workers.count_calls(python, workload)
    best = workers.best_of_generations(lambda: time_generation(python, workload))
    added = {name: best[name] - best["none"] for name in [*PEERS[1:], "frametap"]}
    return {name: time / calls for name, time in {**best, **added}.items()}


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
            rows.append(
                [label, *(f"{each:.2f}" for each in [*ratios, statistics.geometric_mean(ratios)])]
            )
        print_table(
            f"Every call recorded: {workload}", ["ns per call", *results, "geometric mean"], rows
        )
