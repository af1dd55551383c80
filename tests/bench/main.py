"""Runs the benchmarks and prints their tables as Markdown. docs/performance.md has the method."""

import argparse
import importlib

from common import PYTHONS
from workloads import WORKLOADS

BENCHMARKS = [
    "calls",
    "fold",
    "capture",
    "paths",
    "request",
    "record",
    "storage",
    "footprint",
    "budget",
    "probes",
]


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("benchmarks", nargs="*", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--pythons", nargs="+", default=PYTHONS, choices=[*PYTHONS, "3.14t"])
    parser.add_argument("--workloads", nargs="+", default=[*WORKLOADS], choices=WORKLOADS)
    options = parser.parse_args()
    for name in set(options.benchmarks) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {name}")
    for name in options.benchmarks or BENCHMARKS:
        importlib.import_module(name).run(options)


if __name__ == "__main__":
    main()
