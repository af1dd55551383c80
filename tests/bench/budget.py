"""What a saturated process pays in CPU, uplink included.

The cost is below the machine's noise, so a process with the agent runs beside one without, and they
swap cores twice a second. The interval is a 95% one over such pairs.
"""

import os
import statistics
import time

import targets
import workers
from common import ask, cpu_ns, margin, print_table, scratch_home, uplinks

PAIRS = 6
SWAPS = 6
# The agent's savings from before the load are spent by then.
SETTLING_SECONDS = 1.5

# The title, the workload, the agent's flags, and a probe.
CASES = [
    ("default mode, the shop under gunicorn", "gunicorn", [], None),
    ("default mode, Flask", "flask", [], None),
    ("default mode, a storm of exceptions", "exceptions", [], None),
    ("`--calls off`, `watch '*' --when '@duration > 1s'`, Flask", "flask", ["--calls", "off"], "*"),
]


def side_by_side(running, seconds, turn):
    cores = sorted(os.sched_getaffinity(0))
    for place, worker in enumerate(running.values()):
        os.sched_setaffinity(worker.pid, [cores[(place + turn) % 2]])
        workers.begin(worker, seconds)
    return {name: workers.finish(worker) for name, worker in running.items()}


def time_pair(python, workload, flags, target):
    """The extra CPU time for the same work."""
    commands = {
        "none": workers.command(python, workload),
        "agent": workers.command(python, workload, agent=flags),
    }
    with scratch_home():
        with workers.started(python, commands) as running:
            if target:
                time.sleep(0.3)
                ask("watch", "bench", target, "--when", "@duration > 1s", "--background")
            side_by_side(running, SETTLING_SECONDS, 0)
            [uplink] = uplinks()
            before = cpu_ns(uplink)
            turns = [side_by_side(running, 0.5, turn) for turn in range(SWAPS)]
            uplink_ns = cpu_ns(uplink) - before
        rounds, _, cpu = zip(*(map(sum, zip(*(turn[name] for turn in turns))) for name in commands))
        return (cpu[1] + uplink_ns) / rounds[1] / (cpu[0] / rounds[0]) - 1


def interval(shares):
    return f"{100 * statistics.mean(shares):.1f} ± {100 * margin(shares):.1f}"


def run(options):
    pythons = workers.one_for_each_hook(options)
    rows = []
    for title, workload, flags, target in CASES:
        shares = [
            [time_pair(python, workload, flags, target) for _ in range(PAIRS)] for python in pythons
        ]
        rows.append([title, *map(interval, shares)])
        pooled = [share for each in shares for share in each]
        targets.extra_cpu(title[0].upper() + title[1:], 5 if target else 2, pooled, margin(pooled))
    print_table("The budgets on a saturated process", ["extra CPU, %", *pythons], rows)
