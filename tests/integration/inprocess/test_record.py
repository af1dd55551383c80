"""`record`, for Python and for Cython. test_record_oracle.py compares whole programs."""

import cProfile
import functools
import gc
import importlib.util
import sys
import threading
import weakref
from pathlib import Path

import pytest

from frametap import IncompleteRecording, record

MONITORS = sys.version_info >= (3, 13)
ADD = [("call", 0), ("line", 1), ("line", 2), ("return", 2)]


def add(a, b):
    x = a + b
    return x


def call(callee):
    callee()
    return 1


def fail():
    raise ValueError


def steps(events, name):
    ours = (e for e in events if e.file.endswith((__file__, "traced.pyx")))
    return [(e.kind, e.line - e.first_line) for e in ours if e.name == name]


def named_steps(events):
    return [(e.name, e.kind, e.line - e.first_line) for e in events]


def run_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


@pytest.fixture(scope="session")
def cython(cython_library):
    spec = importlib.util.spec_from_file_location("traced", cython_library)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(params=["python", "cython"])
def either(request):
    """A module with `add` and `call`."""
    if request.param == "python":
        return sys.modules[__name__]
    return request.getfixturevalue("cython")


@pytest.fixture(autouse=True)
def leaves_nothing_behind():
    gc.collect()  # So that no finalizer runs inside a recording.
    yield
    assert (sys.gettrace(), sys.getprofile()) == (None, None)
    assert not MONITORS or [sys.monitoring.get_tool(tool) for tool in (2, 5)] == [None, None]


def test_add(either):
    with record(lines=True) as recording:
        either.add(1, 2)
    assert named_steps(recording.events) == [("add", *step) for step in ADD]
    assert Path(recording.events[0].file).stem == either.__name__.rpartition(".")[2]


def test_without_lines(either):
    with record(lines=False) as recording:
        either.add(1, 2)
    assert steps(recording.events, "add") == [("call", 0), ("return", 2)]


def test_c_calls():
    with record(c_calls=True) as recording:
        len("")
        try:  # noqa: SIM105
            [].pop()
        except IndexError:
            pass
    assert [(e.kind, e.callee) for e in recording.events] == [
        ("c_call", "len"),
        ("c_return", "len"),
        ("c_call", "pop"),
        ("c_exception", "pop"),
    ]


def test_cython_without_the_gil(cython):
    with record() as recording:
        assert cython.without_gil(1) == 4
    assert named_steps(recording.events) == [
        ("without_gil", "call", 0),
        ("without_gil", "line", 1),
        ("without_gil", "line", 2),
        ("without_gil", "line", 3),
        ("twice", "call", 0),
        ("twice", "line", 1),
        ("twice", "line", 2),
        ("twice", "return", 2),
        ("without_gil", "line", 1),
        ("without_gil", "line", 4),
        ("without_gil", "return", 4),
    ]


def test_cython_catches_what_python_raises(cython):
    with record() as recording:
        cython.catch(fail)
    assert named_steps(recording.events) == [
        ("catch", "call", 0),
        ("catch", "line", 1),
        ("catch", "line", 2),
        ("fail", "call", 0),
        ("fail", "line", 1),
        ("fail", "exception", 1),
        ("fail", "return", 1),
        *[("catch", "exception", 2)] * MONITORS,  # Cython reports none before 3.13.
        ("catch", "line", 3),
        ("catch", "line", 4),
        ("catch", "line", 5),
        ("catch", "return", 5),
    ]
    assert {e.exception for e in recording.events if e.kind == "exception"} == {"ValueError"}


def test_an_exception_passes_through(either):
    seen = []
    with pytest.raises(ValueError), record(on_event=seen.append) as recording:
        either.call(fail)
    others = [step for step in steps(recording.events, "call") if step != ("exception", 1)]
    assert others == [("call", 0), ("line", 1), ("return", 1)]
    assert seen == recording.events


def test_a_cython_generator(cython):
    with record() as recording:
        assert list(cython.count()) == [1, 2]
    kinds = [e.kind for e in recording.events]
    assert kinds.count("call") == kinds.count("return") == 3
    assert {1, 2} <= {line for kind, line in steps(recording.events, "count") if kind == "line"}


@pytest.mark.parametrize("last", ADD[:3])
def test_on_event_raises(either, last):
    def on_event(event):
        if steps([event], "add") == [last]:
            raise KeyError("from on_event")

    with record(on_event=on_event) as recording:
        with pytest.raises(KeyError, match="from on_event"):
            either.add(1, 2)
        assert not recording.active
        assert either.add(1, 2) == 3
    assert steps(recording.events, "add") == ADD[: ADD.index(last) + 1]


def test_an_exception_that_cython_ignores_is_reported(cython):
    def on_event(event):
        if event.kind == "return":
            fail()

    with pytest.raises(ValueError if MONITORS else IncompleteRecording):
        with record(on_event=on_event) as recording:
            cython.add(1, 2)
        recording.events


def test_what_on_event_runs_is_not_recorded(cython):
    with record(on_event=lambda event: (add(1, 2), list(cython.count()))) as recording:
        cython.add(1, 2)
    assert named_steps(recording.events) == [("add", *step) for step in ADD]


def test_stop_in_the_middle_of_a_function(either):
    with record(c_calls=True) as recording:
        either.call(recording.stop)
        add(1, 2)
    assert named_steps(recording.events) == [("call", "call", 0), ("call", "line", 1)]


def test_stop_in_on_event(either):
    with record(on_event=lambda event: event.kind == "line" and recording.stop()) as recording:
        either.add(1, 2)
    assert steps(recording.events, "add") == ADD[:2]


def test_stop_from_another_thread():
    with record() as recording:
        add(1, 2)
        run_thread(recording.stop)
        add(1, 2)
    assert steps(recording.events, "add") == ADD


def test_each_thread_records_itself():
    def work():
        for _ in range(20):
            with record() as own:
                for _ in range(50):
                    add(1, 2)
            results.append(steps(own.events, "add") == ADD * 50)

    results = []
    threads = [threading.Thread(target=work) for _ in range(4)]
    with record() as recording:
        for step in ("start", "join"):
            for thread in threads:
                getattr(thread, step)()
    assert results == [True] * 80
    assert steps(recording.events, "add") == []


def test_recordings_overlap():
    first = record(lines=False).start()
    add(1, 2)
    second = record().start()
    add(1, 2)
    first.stop()
    add(1, 2)
    assert steps(second.events, "add") == ADD * 2
    second.stop()
    assert steps(first.events, "add") == [("call", 0), ("return", 2)] * 2


def test_greenlets():
    from greenlet import greenlet

    with record() as recording:
        child = greenlet(lambda: (call(child.parent.switch), add(1, 2)))
        call(child.switch)
        child.switch()
    assert sorted(steps(recording.events, "call")) == sorted(ADD * 2)
    assert steps(recording.events, "add") == ADD


@pytest.mark.parametrize("set_inside", [False, True])
@pytest.mark.parametrize("at", ["call", "line", "return"])
@pytest.mark.parametrize("action", [fail, lambda: sys.settrace(None), lambda: None])
def test_the_applications_tracer_sees_what_it_sees_alone(either, action, at, set_inside):
    def run(recording):
        def tracer(frame, kind, argument):
            seen.append((frame.f_code.co_name, kind, frame.f_lineno))
            if kind == at:
                action()
            return tracer

        seen = []
        first, second = recording.start if recording else int, lambda: sys.settrace(tracer)
        first() if set_inside else second()
        sys.settrace(tracer) if set_inside else first()
        for _ in range(2):
            try:
                either.add(1, 2)
            except ValueError:
                seen.append("raised")
        seen.append(sys.gettrace() is tracer)
        sys.settrace(None)
        return seen

    recording = record()
    assert run(recording) == run(None)
    recording.stop()
    expected = ADD if action is fail else ADD * 2
    assert steps(recording.events, "add")[-len(expected) :] == expected


def test_the_applications_tracer_stays_after_the_recording():
    seen = []
    with record():
        sys.settrace(lambda frame, kind, argument: seen.append(frame.f_code.co_name))
    add(1, 2)
    sys.settrace(None)
    assert seen == ["add"]


def test_a_profiler_in_c_works_beside_it():
    profile = cProfile.Profile()
    with record() as recording:
        profile.runcall(add, 1, 2)
        add(1, 2)
    assert [entry.callcount for entry in profile.getstats() if entry.code is add.__code__] == [1]
    assert steps(recording.events, "add") == ADD * 2


def unset_tracer_unseen():
    functools.partial(sys.settrace, None)()
    return 1


def unset_profiler():
    sys.setprofile(None)
    return 1


def turn_lines_off():
    sys._getframe().f_trace_lines = False
    return 1


@pytest.mark.parametrize("function", [unset_tracer_unseen, unset_profiler, turn_lines_off])
def test_events_that_another_tool_hid_are_never_silently_missing(function):
    with record(c_calls=True) as recording:
        function()
        add(1, 2)
    assert steps(recording.partial_events, "add") == ADD
    if MONITORS:
        assert ("line", 2) in steps(recording.events, function.__name__)
    else:
        with pytest.raises(IncompleteRecording, match="another t"):
            recording.events


@pytest.mark.skipif(not MONITORS, reason="record uses sys.monitoring from 3.13")
def test_it_borrows_a_tool_id_that_is_free():
    sys.monitoring.use_tool_id(5, "other")
    try:
        with record() as recording:
            add(1, 2)
        sys.monitoring.use_tool_id(2, "other")
        with pytest.raises(RuntimeError, match="tool id 5 or 2"):
            record().start()
    finally:
        sys.monitoring.free_tool_id(5)
        sys.monitoring.free_tool_id(2)
    assert steps(recording.events, "add") == ADD


@pytest.mark.parametrize("listens", [False, True])
def test_the_limit(listens):
    with record(max_events=4) as full:
        add(1, 2)
    assert steps(full.events, "add") == ADD

    seen = []
    with record(max_events=3, on_event=seen.append if listens else None) as recording:
        add(1, 2)
        add(1, 2)
        assert recording.active == listens
    with pytest.raises(IncompleteRecording, match="max_events.*the 3 kept"):
        recording.events
    assert steps(recording.partial_events, "add") == ADD[:3]
    assert steps(seen, "add") == ADD * 2 * listens


def test_it_keeps_no_value_alive_and_is_freed_itself():
    class Thing(list):
        pass

    def on_event(event):
        pass

    thing = Thing()
    with record(c_calls=True, on_event=on_event) as on_event.recording:
        call(thing.clear)
    alive = weakref.ref(thing), weakref.ref(on_event)
    del thing
    assert alive[0]() is None
    del on_event
    gc.collect()
    assert alive[1]() is None


def test_misuse():
    with pytest.raises(TypeError, match="on_event"):
        record(on_event=1)
    with pytest.raises(ValueError, match="max_events"):
        record(max_events=-1)
    with pytest.raises(RuntimeError, match="not started"):
        record().events
    with record() as recording:
        pass
    with pytest.raises(RuntimeError, match="only once"):
        recording.start()
