"""For benchmarks that time statements inside each Python."""

import json
import subprocess
import time
import timeit

from common import program


def run_under_each(pythons, script):
    """The rows that the script prints as JSON, each with its Python in front."""
    for python in pythons:
        output = subprocess.check_output([program("python", python), script], text=True)
        yield from ([python, *json.loads(line)] for line in output.splitlines())


def best_ns(statements, scope, rounds=30):
    """Each statement's least CPU time, over interleaved rounds of about 3 ms."""
    timers = [timeit.Timer(text, timer=time.thread_time_ns, globals=scope) for text in statements]
    counts = [max(1, 3_000_000 * 5 // min(timer.repeat(2, 5))) for timer in timers]
    times = [[t.timeit(n) / n for t, n in zip(timers, counts)] for _ in range(rounds)]
    return [min(column) for column in zip(*times)]
