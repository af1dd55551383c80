"""What the uplink spends to fold a call, beside the floor and VizTracer's writing it out."""

import array
import subprocess
import sys
import tempfile
import time

import targets
from common import ROOT, print_table
from viztracer import VizTracer
from workloads import WORKLOADS


def sequence_of(work):
    events, numbers = array.array("I"), {}

    def profile(frame, event, argument):
        if event == "call":
            events.append(numbers.setdefault(frame.f_code, len(numbers) + 1))
        elif event == "return":
            events.append(0)

    sys.setprofile(profile)
    work()
    sys.setprofile(None)
    return events


def viztracer_save(work, path):
    """Traces one round into `path`. Returns the CPU ns that writing it took."""
    tracer = VizTracer(ignore_c_function=True, verbose=0, register_global=False, file_info=False)
    tracer.start()
    work()
    tracer.stop()
    start = time.process_time_ns()
    tracer.save(path)
    return time.process_time_ns() - start


def run(options):
    rows = []
    for name in options.workloads:
        work = WORKLOADS[name]()
        work()
        events = sequence_of(work)
        with tempfile.TemporaryDirectory() as folder:
            with open(f"{folder}/events", "wb") as file:
                events.tofile(file)
            output = subprocess.check_output([ROOT / "build/bin/fold_bench", file.name])
            peer = min(viztracer_save(work, f"{folder}/trace.json") for _ in range(3))
        floor, fold, raw = map(float, output.split())
        rows.append(
            [name, floor, fold, f"{fold / floor:.1f}", raw, f"{2 * peer / len(events):.0f}"]
        )
    header = [
        "ns per call",
        "floor",
        "**fold**",
        "fold / floor",
        "fold and encode raw",
        "VizTracer",
    ]
    print_table("Fold a call", header, rows)
    targets.within("Fold a call", 3, "the floor", "ns", [row[1:3] for row in rows])
