"""Runs the benchmarks and prints their tables as Markdown. docs/performance.md has the method."""

import argparse
import importlib

import targets
from common import PYTHONS
from untuned_workloads import UNTUNED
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
    "untuned",
    "estimates",
    "explain",
    "queries",
    "ingest",
]
ONLY_BY_NAME = ["dashboard", "soak"]


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = BENCHMARKS + ONLY_BY_NAME
    parser.add_argument("benchmarks", nargs="*", help=f"any of {', '.join(names)}")
    parser.add_argument("--minutes", type=float, default=30, help="how long the soak runs")
    parser.add_argument("--pythons", nargs="+", default=PYTHONS, choices=[*PYTHONS, "3.14t"])
    parser.add_argument("--workloads", nargs="+", default=[*WORKLOADS], choices=WORKLOADS)
    parser.add_argument("--programs", nargs="+", choices=UNTUNED, help="for `untuned`")
    options = parser.parse_args()
    for name in set(options.benchmarks) - set(names):
        parser.error(f"there is no benchmark named {name}")
    for name in options.benchmarks or BENCHMARKS:
        importlib.import_module(name).run(options)
    targets.print_all()


if __name__ == "__main__":
    main()
