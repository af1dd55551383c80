"""`set_eval_frame` and `FrameProxy`."""

import asyncio
import builtins
import contextlib
import ctypes
import gc
import os
import subprocess
import sys
import threading
import types
import weakref

import pytest

import frametap
from frametap import CustomCode, set_eval_frame

shadowed = "global"


def add(a, b):
    return a + b


def mul(a, b):
    return a * b


def outer(a, b):
    return add(a, b)


def count_to(n):
    yield from range(n)


class Thing:
    pass


@contextlib.contextmanager
def offering(function, callback):
    """Gives `callback` the frames of `function` alone."""
    code = getattr(function, "__code__", function)
    set_eval_frame(lambda frame: callback(frame) if frame.f_code is code else None)
    try:
        yield
    finally:
        set_eval_frame(None)


def replacing(function, other):
    return offering(function, lambda frame: CustomCode(getattr(other, "__code__", other)))


def offered(function, *arguments, answers=None):
    """The names of the frames that one call offers."""
    names = []

    def callback(frame):
        names.append(frame.f_code.co_name)
        return (answers or {}).get(frame.f_code.co_name)

    gc.collect()
    set_eval_frame(callback)
    try:
        function(*arguments)
    finally:
        set_eval_frame(None)
    return names


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def evaluator():
    api = ctypes.PyDLL(None)
    api.PyInterpreterState_Main.restype = ctypes.c_void_p
    api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
    return api._PyInterpreterState_GetEvalFrameFunc(ctypes.c_void_p(api.PyInterpreterState_Main()))


def test_a_proxy_has_the_frames_own_parts():
    free = "free"

    def function(plain, cell, /, *rest, key=4, **more):
        unbound = 1
        return lambda: (cell, free, unbound)

    seen = []
    with offering(
        function, lambda f: seen.extend([f.f_code, f.f_globals, f.f_builtins, f.f_locals])
    ):
        function(1, 2, 3, x=5)
    assert seen[0] is function.__code__
    assert seen[1] is globals()
    assert seen[2] is vars(builtins)
    assert seen[3] == {
        "plain": 1,
        "cell": 2,
        "rest": (3,),
        "key": 4,
        "more": {"x": 5},
        "free": free,
    }


def test_an_argument_that_is_itself_a_cell_is_not_unwrapped():
    def function(value):
        return lambda: value

    cell, seen = types.CellType(1), []
    with offering(function, lambda frame: seen.append(frame.f_locals["value"])):
        function(cell)
    assert seen[0] is cell


def test_module_level_code_has_its_namespace_for_locals():
    code, names, seen = compile("y = x", "<test>", "exec"), {"x": 1}, []
    with offering(code, lambda frame: seen.append(frame.f_locals)):
        exec(code, {}, names)
    assert seen[0] is names


def test_repr_names_file_line_and_code():
    seen = []
    with offering(add, lambda frame: seen.append(repr(frame))):
        add(1, 2)
    line = add.__code__.co_firstlineno
    assert seen == [f"<FrameProxy, file {__file__!r}, line {line}, code add>"]


def test_a_local_never_reaches_the_global_of_its_name():
    def function(shadowed):
        return shadowed

    def other(shadowed):
        return locals()

    with offering(function, lambda frame: frame.f_locals.update(shadowed="changed")):
        assert function("local") == "local"
    with replacing(function, other):
        assert function("local") == {"shadowed": "local"}
    assert shadowed == "global"


@pytest.mark.parametrize("part", ["f_code", "f_locals", "f_globals", "f_builtins"])
def test_a_proxy_expires_with_its_callback(part):
    kept = []
    with offering(add, kept.append):
        add(1, 2)
    with pytest.raises(RuntimeError, match="only while its callback runs"):
        getattr(kept[0], part)
    assert repr(kept[0]) == "<FrameProxy, expired>"


def test_a_proxy_is_for_its_own_thread():
    def read(frame):
        with pytest.raises(RuntimeError) as error:
            frame.f_locals
        errors.append(error)

    errors = []
    with offering(add, lambda frame: in_thread(lambda: read(frame))):
        add(1, 2)
    errors[0].match("only on that thread")


def test_a_proxy_cannot_be_made():
    for make in (frametap.FrameProxy, lambda: object.__new__(frametap.FrameProxy)):
        with pytest.raises(TypeError):
            make()


def test_it_returns_the_previous_callback():
    first, second = lambda frame: None, lambda frame: None
    previous = [set_eval_frame(each) for each in (None, first, second, second, None, None)]
    assert previous == [None, None, first, second, second, None]


def test_what_is_not_callable_is_refused_and_changes_nothing():
    with replacing(add, mul):
        with pytest.raises(TypeError, match="callable, or None"):
            set_eval_frame(False)
        assert add(3, 4) == 12


def test_a_callback_belongs_to_its_thread():
    def elsewhere():
        before = set_eval_frame(None), add(3, 4)
        with replacing(add, lambda a, b: a - b):
            return (*before, add(3, 4))

    with replacing(add, mul):
        assert in_thread(elsewhere) == (None, 7, -1)
        assert add(3, 4) == 12


def test_threads_come_and_go_at_once():
    def work(wrong):
        for _ in range(100):
            with replacing(add, mul):
                wrong += [add(3, 4) - 12]
            wrong += [add(3, 4) - 7]

    before, wrong = evaluator(), []
    threads = [threading.Thread(target=work, args=(wrong,)) for _ in range(4)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert wrong == [0] * 800
    assert evaluator() == before


@pytest.mark.parametrize("answer", [None, CustomCode(None), CustomCode(add.__code__, True)])
def test_the_original_runs(answer):
    with offering(add, lambda frame: answer):
        assert add(1, 2) == 3


@pytest.mark.parametrize("kind", [CustomCode, types.SimpleNamespace])
def test_other_code_runs_until_switched_off(kind):
    with offering(add, lambda frame: kind(code=mul.__code__, disable_eval_frame=True)):
        assert {add(1, 2) for _ in range(10_000)} == {2}
    assert add(1, 2) == 3


def test_other_code_has_the_arguments_globals_and_closure():
    first, second = 1, 2

    def function(a, cell, /, b=3, *rest, x, y=6, **more):
        return lambda: (first, second, cell)

    def unrelated_closure(second):
        def other(p, q, /, r=None, *stars, y=None, x=None, **pairs):
            nonlocal second
            second += 10
            return p, q, r, stars, x, y, pairs, shadowed

        return other

    with replacing(function, unrelated_closure(None)):
        assert function(1, 2, x=5) == (1, 2, 3, (), 5, 6, {}, "global")
        assert function(1, 2, 0, 4, x=5, a=7) == (1, 2, 0, (4,), 5, 6, {"a": 7}, "global")
    assert (first, second) == (1, 22)

    foreign = eval("lambda: shadowed", {"shadowed": "foreign"})
    with replacing(foreign, lambda: shadowed + "!"):
        assert foreign() == "foreign!"


def test_a_method_keeps_super():
    class Child(int):
        def bit_length(self):
            return super().bit_length()

        def other(self):
            return -super().bit_length()

    with replacing(Child.bit_length, Child.other):
        assert Child(4).bit_length() == -3


def test_module_level_code_can_be_replaced():
    code, names = compile("y = x", "<test>", "exec"), {"x": 2}
    with replacing(code, compile("y = -x", "<test>", "exec")):
        exec(code, {}, names)
    assert names == {"x": 2, "y": -2}


def test_generators_and_coroutines_can_be_replaced_from_3_11():
    def down_from(n):
        yield from range(n, 0, -1)

    async def one():
        return 1

    async def two():
        return 2

    if sys.version_info < (3, 11):
        with replacing(count_to, down_from), pytest.raises(TypeError, match="from Python 3.11"):
            list(count_to(2))
        return
    with replacing(count_to, down_from):
        assert list(count_to(2)) == [2, 1]
    with replacing(one, two):
        assert asyncio.run(one()) == 2


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (CustomCode((lambda a: 0).__code__), "number of positional"),
        (CustomCode((lambda a, b, c=0: 0).__code__), "number of positional"),
        (CustomCode((lambda a, b, *c: 0).__code__), r"\*args"),
        (CustomCode((lambda a, b, *, c: 0).__code__), "keyword-only"),
        (CustomCode((lambda c: lambda a, b: c)(0).__code__), "free variable"),
        (CustomCode((lambda a, b: (yield)).__code__), "both must be"),
        (CustomCode(compile("1", "<test>", "eval")), "both must be"),
        (CustomCode(mul), "code object"),
        (mul.__code__, "CustomCode"),
        (types.SimpleNamespace(code=None), "CustomCode"),
    ],
)
def test_an_answer_that_does_not_fit_is_a_type_error(answer, message):
    with offering(add, lambda frame: answer), pytest.raises(TypeError, match=message):
        add(1, 2)


@pytest.mark.parametrize("code", [None, (lambda a, b: -mul(a, b)).__code__])
def test_disable_eval_frame_covers_that_calls_callees(code):
    def twice():
        outer(1, 2)
        add(1, 2)

    callee = "mul" if code else "add"
    assert offered(twice, answers={"outer": CustomCode(code, True)}) == ["twice", "outer", "add"]
    names = offered(twice, answers={"outer": CustomCode(code, False)})
    assert names == ["twice", "outer", callee, "add"]


def test_the_callbacks_own_calls_are_not_offered():
    seen = []
    with offering(add, lambda frame: seen.append(add(10, 20))):
        add(1, 2)
    assert seen == [30]


def test_a_generator_is_offered_once():
    assert offered(lambda: list(count_to(3))) == ["<lambda>", "count_to"]
    generator = count_to(3)
    next(generator)
    assert offered(next, generator) == []
    assert offered(generator.close) == []


def test_a_callback_may_switch_itself_off():
    with offering(add, lambda frame: set_eval_frame(None) and CustomCode(mul.__code__)):
        assert [add(3, 4), add(3, 4)] == [12, 7]


def fail(*arguments):
    raise KeyError("from the callback")


@pytest.mark.parametrize("function", [mul, lambda a, b: lambda: a, lambda a, b: (yield a)])
def test_a_callbacks_exception_reaches_the_caller(function):
    thing = Thing()
    alive = weakref.ref(thing)
    with offering(function, fail), pytest.raises(KeyError, match="from the callback"):
        next(function(thing, 1))
    del thing
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "callback",
    [fail, lambda f: f.f_locals.clear(), lambda f: CustomCode(mul.__code__), lambda f: 0],
)
def test_nothing_leaks(callback):
    def blocks_after_many_calls():
        with offering(add, callback):
            for _ in range(5_000):
                with contextlib.suppress(KeyError, TypeError):
                    add(float("1.5"), 2)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after_many_calls()
    assert blocks_after_many_calls() - before < 500


def test_tracers_see_only_the_code_that_ran():
    with replacing(add, mul), frametap.record(lines=False) as recording:
        add(1, 2)
    events = [(e.name, e.kind) for e in recording.events if e.name in ("add", "mul")]
    assert events == [("mul", "call"), ("mul", "return")]


def test_the_evaluator_is_given_back():
    before = evaluator()
    with replacing(add, mul):
        assert evaluator() != before
    assert evaluator() == before


def test_a_thread_that_ends_takes_its_callback_along():
    def leave_one_set():
        callback = lambda frame: None  # noqa: E731
        set_eval_frame(callback)
        return weakref.ref(callback)

    before = evaluator()
    callback = in_thread(leave_one_set)
    gc.collect()
    assert callback() is None
    assert evaluator() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_keeps_the_forking_threads_callback_alone():
    def fork():
        with replacing(add, mul):
            pid = os.fork()
            product = add(3, 4)
        if pid == 0:
            os._exit(0 if product == 12 and evaluator() == before else 1)
        return os.waitpid(pid, 0)[1]

    before = evaluator()
    with replacing(outer, mul):
        assert in_thread(fork) == 0


@pytest.mark.parametrize("substitute", [False, True])
def test_deep_recursion_works(substitute):
    down = eval("lambda n: n and down(n - 1) + 1", names := {})
    names["down"] = down
    answer = CustomCode(down.__code__.replace(co_name="copy") if substitute else None)
    # Before 3.11 every call uses C stack, with a callback or without.
    depth = 100_000 if sys.version_info >= (3, 11) else 8_000
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(depth + 1_000)
    try:
        with offering(down, lambda frame: answer):
            assert down(depth) == depth
            with replacing(add, mul):
                assert add(3, 4) == 12
    finally:
        sys.setrecursionlimit(limit)


LEFT_ON = """
import threading, frametap

def add(a, b):
    return a + b

answer = frametap.CustomCode((lambda a, b: a * b).__code__)

def work(turns):
    frametap.set_eval_frame(lambda frame: answer if frame.f_code is add.__code__ else None)
    frametap.record(on_event=lambda event: None, c_calls=True).start()
    for _ in range(turns):
        add(1, 2)

for _ in range(3):
    threading.Thread(target=work, args=(10**9,), daemon=True).start()
work(20_000)
"""


def test_a_process_exits_cleanly_with_callbacks_and_recordings_left_on():
    done = subprocess.run([sys.executable, "-c", LEFT_ON], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
