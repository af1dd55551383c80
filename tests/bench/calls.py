"""Added time per call with every call recorded, beside VizTracer, cProfile and the floor."""

import statistics

import targets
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


def add_targets(results):
    ours, theirs, floors = (
        [max(result[name], 0.1) for result in results.values()]
        for name in ("frametap", "viztracer", "floor")
    )
    ratios = [peer / own for peer, own in zip(theirs, ours)]
    mean = statistics.geometric_mean(ratios)
    times = f"VizTracer: {targets.span(theirs, '{:.0f}')} ns", f"{targets.span(ours, '{:.0f}')} ns"
    work = "Record every call, library work"
    targets.add(work, "4× less, as a geometric mean", *times, f"{mean:.1f}×", mean >= 4)
    met = all(ratio >= 2 or own <= 1.3 * floor for ratio, own, floor in zip(ratios, ours, floors))
    target = "2× less, or within 1.3× of the floor"
    targets.add("The same, on each Python", target, *times, targets.span(ratios) + "×", met)


def run(options):
    for workload in options.workloads:
        with scratch_home():
            results = {python: measure(python, workload) for python in options.pythons}
            assert not any(process["dropped"] for process in ask("ps")), "calls were dropped"
        if workload == "library":
            add_targets(results)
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
