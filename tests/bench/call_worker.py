"""call_worker.py WORKLOAD CONTENDER: for each line read, does rounds for that many seconds."""

import gc
import sys
import time

from untuned_workloads import UNTUNED
from workloads import OTHER_WORKLOADS, WORKLOADS, discount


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


def callback(test):
    """What a probe with this condition would be, written in Python."""
    source = f"""def on_start(code, offset):
        variables = sys._getframe(1).f_locals
        order, subtotal = variables["order"], variables["subtotal"]
        if {test}: print("hit")"""
    exec(source, space := {"sys": sys})
    sys.monitoring.use_tool_id(2, "bench")
    sys.monitoring.register_callback(2, sys.monitoring.events.PY_START, space["on_start"])
    sys.monitoring.set_local_events(2, discount.__code__, sys.monitoring.events.PY_START)


def count_calls(run):
    calls = 0

    def profile(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    run()
    sys.setprofile(profile)
    run()
    sys.setprofile(None)
    return calls


def main():
    prepare = {**WORKLOADS, **OTHER_WORKLOADS, **UNTUNED}[sys.argv[1]]
    if sys.argv[2] == "count":
        print(count_calls(prepare()))
        return
    # Frametap is started by `frametap run`. Any other contender is a condition.
    peers = {"none": nothing, "viztracer": viztracer, "cprofile": cprofile, "floor": floor}
    peers.get(sys.argv[2], lambda: callback(sys.argv[2]))()
    run = prepare()  # After the peer has started, or it would miss the workload's threads.
    gc.freeze()
    for seconds in sys.stdin:
        rounds, end = 0, time.monotonic() + float(seconds)
        thread, process = time.thread_time_ns(), time.process_time_ns()
        while rounds == 0 or time.monotonic() < end:
            run()
            rounds += 1
        print(rounds, time.thread_time_ns() - thread, time.process_time_ns() - process, flush=True)


main()
