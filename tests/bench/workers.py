"""Starts call_worker.py for several contenders, and times them in turn."""

import contextlib
import os
import subprocess

from common import BENCH, ROOT, program, under_agent, wait_for_uplinks

# Where a process's memory happens to lie moves its time by a few percent, so take several.
GENERATIONS = 4
ROUNDS = 15


def command(python, workload, contender="none", agent=None):
    """`agent` is the flags for `frametap run`, or None for no agent."""
    launcher = [] if agent is None else under_agent(python, "--service", "bench", *agent)
    if workload == "gunicorn":
        return [program("python", python), BENCH / "server_worker.py", *launcher]
    return [*launcher, program("python", python), BENCH / "call_worker.py", workload, contender]


def one_for_each_hook(options):
    """One Python for each way of hooking, unless some were named."""
    return options.pythons if len(options.pythons) < 5 else ["3.11", "3.13", "3.14"]


def count_calls(python, workload):
    return int(subprocess.check_output(command(python, workload, "count")))


@contextlib.contextmanager
def started(python, commands):
    """By name, each warmed up."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "build" / "tests" / "bench" / python),
        "PYTHONHASHSEED": "0",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {
        name: subprocess.Popen(each, env=environment, **pipes) for name, each in commands.items()
    }
    try:
        for worker in [*workers.values()] * 3:
            time_round(worker)
        yield workers
    finally:
        for worker in workers.values():
            worker.communicate()
        wait_for_uplinks()


def begin(worker, seconds=0):
    """Has it do rounds for that long, and at least one."""
    print(seconds, file=worker.stdin, flush=True)


def finish(worker):
    """The rounds that it did, and the CPU ns of its own thread and of its whole process."""
    return [int(word) for word in worker.stdout.readline().split()]


def time_round(worker, all_threads=False):
    begin(worker)
    return finish(worker)[2 if all_threads else 1]


def best_rounds(workers, all_threads=False):
    rounds = [
        {name: time_round(each, all_threads) for name, each in workers.items()}
        for _ in range(ROUNDS)
    ]
    return {name: min(times[name] for times in rounds) for name in workers}


def best_of_generations(measure, generations=GENERATIONS):
    results = [measure() for _ in range(generations)]
    return {name: min(times[name] for times in results) for name in results[0]}
