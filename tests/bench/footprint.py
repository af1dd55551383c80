"""What the agent adds to a busy service in default mode: memory, threads and start-up time."""

import statistics
import subprocess
import time
from pathlib import Path

import targets
import workers
from common import print_table, program, scratch_home, under_agent, uplinks, wait_for_uplinks

STARTS = 15


def status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def start_up_ms(command):
    start = time.perf_counter()
    subprocess.run([*command, "-c", "pass"], check=True)
    elapsed = time.perf_counter() - start
    wait_for_uplinks()
    return 1000 * elapsed


def measure(python):
    commands = {
        "none": workers.command(python, "flask"),
        "frametap": workers.command(python, "flask", agent=[]),
    }
    with workers.started(python, commands) as running:
        for worker in running.values():
            workers.begin(worker, 3)
        for worker in running.values():
            workers.finish(worker)
        added = {
            field: status(running["frametap"].pid, field) - status(running["none"].pid, field)
            for field in ("VmHWM", "Threads")
        }
        uplink_kb = status(*uplinks(), "VmHWM")
    plain = [program("python", python)]
    times = [
        (start_up_ms(plain), start_up_ms([*under_agent(python), *plain])) for _ in range(STARTS)
    ]
    without, with_agent = map(statistics.median, zip(*times))
    return {
        "**peak memory added, MB**": f"{added['VmHWM'] / 1024:.1f}",
        "threads added": added["Threads"],
        "`python -c pass`, ms": f"{without:.1f}",
        "**added to that, ms**": f"{with_agent - without:.1f}",
        "the uplink's own memory, MB": f"{uplink_kb / 1024:.0f}",
    }


def run(options):
    with scratch_home():
        results = [measure(python) for python in options.pythons]
    rows = [[label, *(result[label] for result in results)] for label in results[0]]
    print_table("Footprint in default mode", ["", *options.pythons], rows)
    memory, threads, plain, added, _ = ([float(cell) for cell in row[1:]] for row in rows)
    ours = f"{targets.span(memory)} MB, {max(threads):.0f} thread"
    met = max(memory) <= 16 and max(threads) <= 1
    targets.add("Footprint", "16 MB, 1 thread", "", ours, f"{max(memory) / 16:.2f} of it", met)
    targets.within("Added to start-up", 1, "`python -c pass`", "ms", list(zip(plain, added)))
