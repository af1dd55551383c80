"""Each mode of the agent, beside no agent and VizTracer, on programs of many kinds."""

import statistics

import budget
import targets
import workers
from common import ask, cpu_ns, margin, print_table, scratch_home, uplinks
from untuned_workloads import UNTUNED

OLD_AND_NEW = ["3.10", "3.14"]
EVERY_CALL = {"all": ["--calls", "all"], "off": ["--calls", "off"]}


def time_generation(python, workload):
    """Each contender's best round, and the uplink's CPU time for one round."""
    commands = {name: workers.command(python, workload, name) for name in ("none", "viztracer")}
    for name, flags in EVERY_CALL.items():
        commands[name] = workers.command(python, workload, agent=flags)
    with scratch_home(), workers.started(python, commands) as running:
        before = sum(map(cpu_ns, uplinks()))
        best = workers.best_rounds(running, all_threads=True)
        best["uplink"] = (sum(map(cpu_ns, uplinks())) - before) / workers.ROUNDS
        assert not any(process["dropped"] for process in ask("ps")), "calls were dropped"
        return best


def measure(python, workload):
    """As shares of the time without the agent."""
    best = workers.best_of_generations(lambda: time_generation(python, workload), generations=2)
    added = {name: best[name] / best["none"] - 1 for name in ("off", "all", "viztracer")}
    default = statistics.mean(budget.time_pair(python, workload, [], None) for _ in range(2))
    return {**added, "default": default, "uplink": best["uplink"] / best["none"]}


def run(options):
    columns = {
        "off": "`--calls off`",
        "default": "default, uplink included",
        "all": "**`--calls all`**",
        "uplink": "its uplink",
        "viztracer": "VizTracer",
    }
    for python in options.pythons if len(options.pythons) < 5 else OLD_AND_NEW:
        results = {name: measure(python, name) for name in options.programs or UNTUNED}
        ratios = [each["viztracer"] / max(each["all"], 0.01) for each in results.values()]
        rows = [
            [name, *(f"{100 * each[column]:.1f}" for column in columns), f"{ratio:.1f}"]
            for (name, each), ratio in zip(results.items(), ratios)
        ]
        header = ["extra CPU, %", *columns.values(), "VizTracer / Frametap"]
        print_table(f"Other programs, Python {python}", header, rows)

        of = {column: [each[column] for each in results.values()] for column in columns}
        mean = statistics.geometric_mean(ratios)
        targets.add(
            f"Record every call, other programs, {python}",
            "2× less, as a geometric mean",
            f"VizTracer: +{targets.span(of['viztracer'], '{:.0%}')}",
            f"+{targets.span(of['all'], '{:.0%}')}",
            f"{mean:.1f}× ({targets.span(ratios)})",
            mean >= 2,
        )
        if len(results) > 1:
            work = f"Default mode, other programs, {python}"
            targets.extra_cpu(work, 2, of["default"], margin(of["default"]))
