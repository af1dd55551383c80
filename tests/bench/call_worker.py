"""call_worker.py WORKLOAD CONTENDER: times one round for each line read, and prints the CPU ns."""

import gc
import sys
import time

from workloads import WORKLOADS


def nothing():
    pass


def viztracer():
    from viztracer import VizTracer

    tracer = VizTracer(ignore_c_function=True, verbose=0, register_global=False)
    tracer.start()


def cprofile():
    import cProfile

    cProfile.Profile(builtins=False).enable()


def floor():
    import call_floor

    call_floor.install()


def count_calls(run):
    calls = 0

    def profile(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(profile)
    run()
    sys.setprofile(None)
    return calls


def main():
    run = WORKLOADS[sys.argv[1]]()
    run()
    if sys.argv[2] == "count":
        print(count_calls(run))
        return
    # Frametap is started by `frametap run`.
    {"viztracer": viztracer, "cprofile": cprofile, "floor": floor}.get(sys.argv[2], nothing)()
    gc.freeze()
    for _ in sys.stdin:
        start = time.thread_time_ns()
        run()
        print(time.thread_time_ns() - start, flush=True)


main()
