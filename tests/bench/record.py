"""`frametap.record` against the same recording in plain Python, in added CPU time per event."""

import json
import subprocess
import sys
import time

from common import print_table, program
from workloads import WORKLOADS

ROUNDS = 7
MODES = {"calls": (False, False), "lines": (True, False), "lines and C calls": (True, True)}


def in_python(work, lines, c_calls):
    events = []
    append = events.append

    def trace(frame, kind, argument):
        append((kind, frame.f_code, frame.f_lineno))
        return trace

    def trace_calls(frame, kind, argument):
        frame.f_trace_lines = False
        append((kind, frame.f_code, frame.f_lineno))
        return trace

    def profile(frame, kind, argument):
        if kind[1] == "_":
            append((kind, frame.f_code, frame.f_lineno, argument.__name__))

    sys.setprofile(profile if c_calls else None)
    sys.settrace(trace if lines else trace_calls)
    work()
    sys.settrace(None)
    sys.setprofile(None)
    return events


def measure(workload):
    """Runs in the Python under test. A row for each mode."""
    from frametap import record

    def natively(work, lines, c_calls):
        with record(lines=lines, c_calls=c_calls) as recording:
            work()
        return recording

    work = WORKLOADS[workload]()
    ways = [
        lambda *unused: work(),
        natively,
        lambda *arguments: natively(*arguments).events,
        in_python,
    ]
    for mode, flags in MODES.items():
        count = len(natively(work, *flags).events)
        best = [float("inf")] * len(ways)
        for _ in range(ROUNDS):
            for index, way in enumerate(ways):
                if index == 0:
                    work()  # Undoes the instrumentation.
                start = time.process_time_ns()
                kept = way(work, *flags)
                best[index] = min(best[index], time.process_time_ns() - start)
                del kept
        ours, read, plain = ((total - best[0]) / count for total in best[1:])
        yield [mode, f"{ours:.0f}", f"{read:.0f}", f"{plain:.0f}", f"{plain / ours:.1f}"]


def run(options):
    rows = []
    for python in options.pythons:
        for workload in options.workloads:
            output = subprocess.check_output([program("python", python), __file__, workload])
            rows += [[python, workload, *row] for row in json.loads(output)]
    header = ["Python", "workload", "events", "**record**", "record and read", "plain Python"]
    print_table("Record in process, added ns per event", [*header, "plain / record"], rows)


if __name__ == "__main__":
    print(json.dumps(list(measure(sys.argv[1]))))
