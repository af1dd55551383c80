"""`record` against `sys.settrace` and `sys.setprofile`, over generated programs."""

import gc
import random
import sys
import textwrap

import pytest

import frametap

FILE = "<generated>"

pytestmark = pytest.mark.filterwarnings("ignore:'return' in a 'finally' block")

PRELUDE = """
import functools, types

class Manager:
    def __init__(self, swallow):
        self.swallow = swallow
    def __enter__(self):
        return self
    def __exit__(self, *error):
        return self.swallow
    async def __aenter__(self):
        await pause()
    async def __aexit__(self, *error):
        await pause()
    def __getitem__(self, index):
        if index > 1:
            raise IndexError
        return index
    @property
    def value(self):
        return 1

@types.coroutine
def pause():
    yield

def numbers(n):
    try:
        for i in range(n):
            yield i
    finally:
        n = 0
    return n

async def stream():
    yield 1
    await pause()
    yield 2

def drive(runner):
    try:
        while True:
            runner.send(None)
    except StopIteration:
        pass

def fail():
    raise ValueError
"""

SIMPLE = [
    "x += 1",
    "x = (x +\n  len([x,\n  2]))",
    "x = (1 if x % 2 else\n  2)",
    "x = x > 1 and x or 3",
    "for i in range(3): x += i",
    "while x % 4: x += 1",
    "for i in numbers(2): pass",
    "for i in Manager(0): x += Manager(0).value",
    "x += sum([i for i in range(3) if i])",
    "x += len({i: j for i in range(2)\n  for j in numbers(2)})",
    "x += sum(i for i in numbers(2))",
    "any(i for i in numbers(3))",
    "g = numbers(3); next(g); g.close()",
    "g = numbers(3); next(g); g.throw(KeyError)",
    "numbers(1).close()",
    "sorted([2, 1], key=lambda v: -v)",
    "sorted([2, 1], key=lambda v: fail())",
    "[].append(x); list.append([], x); dict.fromkeys('a'); str(x)",
    "max(*[1, 2], **{}); functools.partial(abs, 1)()",
    "types.MethodType(len, 'a')()",
    "types.MethodType(str.upper, 'a')()",
    "[].pop()",
    "list.pop(*[])",
    "divmod(1, x % 2)",
    "assert x % 3",
    "fail()",
    "class Local: y = 1",
    "if x % 2: return",
]
BY_KIND = {
    "function": [],
    "generator": ["yield x", "yield from numbers(2)", "yield (x,\n  x)"],
    "coroutine": ["await pause()", "async for i in stream(): x += i"],
}
COMPOUND = [
    "if x % 2:\n{}\nelse:\n{}",
    "for i in range(2):\n{}\n    if x % 3: continue\n    break\nelse:\n{}",
    "for i in numbers(2):\n{}",
    "n{depth} = 0\nwhile n{depth} < 2:\n    n{depth} += 1\n{}",
    "try:\n{}\nexcept (ValueError, IndexError) as error:\n{}",
    "try:\n{}\nexcept Exception:\n    pass\nelse:\n{}",
    "try:\n{}\nexcept KeyError:\n    raise\nfinally:\n{}",
    "with Manager(x % 2):\n{}",
    "with Manager(True), Manager(False):\n{}",
]
CALLS = {"function": "{}(x)", "generator": "list({}(x))", "coroutine": "drive({}(x))"}


def block(chance, simple, compound, depth):
    statements = []
    for _ in range(chance.randint(1, 3)):
        if depth < 2 and chance.random() < 0.5:
            bodies = [block(chance, simple, compound, depth + 1) for _ in range(2)]
            statements.append(chance.choice(compound).format(*bodies, depth=depth))
        else:
            statements.append(chance.choice(simple))
    return textwrap.indent("\n".join(statements), "    ")


def program(seed):
    chance, source, calls = random.Random(seed), PRELUDE, []
    for index in range(4):
        kind = chance.choice(list(CALLS))
        compound = COMPOUND + ["async with Manager(0):\n{}"] * (kind == "coroutine")
        body = block(chance, SIMPLE + BY_KIND[kind] * 3 + calls, compound, 0)
        source += f"{'async ' * (kind == 'coroutine')}def f{index}(x):\n{body}\n"
        source += "    yield\n" * (kind == "generator")
        calls.append(CALLS[kind].format(f"f{index}"))
    guarded = "".join(f"        with Manager(True): {call}\n" for call in calls)
    return f"{source}def main():\n    for x in range(3):\n{guarded}"


def load(source):
    exec(compile(source, FILE, "exec"), names := {})
    return names["main"]


def tracer_into(events):
    def tracer(frame, kind, argument):
        code = frame.f_code
        if code.co_filename == FILE:
            line = code.co_firstlineno if frame.f_lineno is None else frame.f_lineno
            callee = argument.__name__ if kind.startswith("c_") else None
            exception = argument[0].__name__ if kind == "exception" else None
            events.append((kind, code.co_name, FILE, line, code.co_firstlineno, callee, exception))
        return tracer

    return tracer


def traced(function):
    """What the two hooks give, leaving out the calls and returns that both report."""
    tracer = tracer_into(events := [])
    sys.setprofile(lambda frame, kind, arg: kind.startswith("c_") and tracer(frame, kind, arg))
    sys.settrace(tracer)
    try:
        function()
    finally:
        sys.settrace(None)
        sys.setprofile(None)
    return events


def ours(recording):
    return [tuple(event) for event in recording.events if event.file == FILE]


@pytest.fixture(autouse=True)
def no_collection():
    """A collection closes abandoned generators, at a moment that differs between runs."""
    gc.disable()
    yield
    gc.collect(0)
    gc.enable()


@pytest.mark.parametrize("first_seed", range(0, 200, 20))
def test_the_events_are_those_of_settrace_and_setprofile(first_seed):
    kinds = set()
    for seed in range(first_seed, first_seed + 20):
        source = program(seed)
        expected = traced(load(source))
        kinds |= {event[0] for event in expected}
        lines, c_calls = seed % 4 != 0, seed % 3 != 0
        main = load(source)
        for _ in range(seed % 5 * 5):  # Lets the interpreter specialise it.
            main()
        with frametap.record(lines=lines, c_calls=c_calls) as recording:
            main()
        assert ours(recording) == [
            event
            for event in expected
            if (lines or event[0] != "line") and (c_calls or not event[0].startswith("c_"))
        ], source
    assert len(kinds) == 7


@pytest.mark.parametrize("ours_first", [False, True])
def test_the_applications_hooks_and_ours_see_what_they_see_alone(ours_first):
    for seed in range(20):
        source = program(seed)
        expected, main, recording = traced(load(source)), load(source), frametap.record()
        if ours_first:
            with recording:
                theirs = traced(main)
        else:
            theirs = traced(lambda: (recording.start(), main(), recording.stop()))
        assert theirs == expected, source
        assert ours(recording) == [event for event in expected if not event[0].startswith("c_")]
