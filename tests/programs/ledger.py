"""Calls `tick` steadily until stdin closes, and keeps the true count in a file.

It calls no other Python function, so whatever is recorded and lost is a call of `tick`.
"""

import mmap
import os
import select
import sys

NOTE = [f"{n} " * 80 for n in range(int(sys.argv[2]))]


def tick(worker, number, note):
    if number % 10 == 0:
        raise KeyError(number)


with open(sys.argv[1], "r+b") as file:
    started = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
while not select.select([0], [], [], 0.01)[0]:
    for _ in range(5):
        started[0] += 1
        try:  # noqa: SIM105 (that would be more calls)
            tick(os.getpid(), started[0], NOTE)
        except KeyError:
            pass
os._exit(0)
