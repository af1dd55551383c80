"""For each number read, calls `tick` that often and answers with the count so far."""

import sys

count = 0


def tock():
    pass


def tick(number):
    tock()


for line in sys.stdin:
    for _ in range(int(line)):
        count += 1
        tick(count)
    print(count, flush=True)
