"""What the benchmarks share: environments, a scratch collector, CPU time and tables."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BENCH = Path(__file__).parent
ROOT = BENCH.parents[1]
PYTHONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]


def program(name, python=None):
    """A program of the environment that `./dev build [--python X]` leaves."""
    return str(ROOT / (f".venv-{python}" if python else ".venv") / "bin" / name)


def under_agent(python, *flags):
    return [program("frametap", python), "run", *flags, "--"]


@contextlib.contextmanager
def scratch_home():
    with tempfile.TemporaryDirectory() as home:
        os.environ["FRAMETAP_HOME"] = home
        ask("ps")
        try:
            yield Path(home)
        finally:
            wait_for_uplinks()
            subprocess.run([program("frametap"), "stop"], capture_output=True, check=True)


def ask(*arguments):
    answer = subprocess.run(
        [program("frametap"), *arguments, "--json"], capture_output=True, text=True, check=True
    )
    return [json.loads(line) for line in answer.stdout.splitlines()]


def uplinks():
    """The pids of the uplinks that serve the scratch home."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            words = path.read_text().split("\0")
            if words[0].endswith("/frametap-uplink") and os.environ["FRAMETAP_HOME"] in words:
                found.append(int(path.parent.name))
    return found


def wait_for_uplinks():
    while uplinks():
        time.sleep(0.05)


def cpu_ns(pid):
    """Of all the process's threads, ended ones too."""
    return time.clock_gettime_ns(~pid << 3 | 2)  # The clock id that clock_getcpuclockid gives.


def margin(samples):
    """Half the 95% interval of their mean."""
    freedom = len(samples) - 1
    student = 1.96 + 2.37 / freedom + 3.5 / freedom**2  # Good to 1% from four degrees of freedom.
    return student * statistics.stdev(samples) / len(samples) ** 0.5


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
