"""`record` and `set_eval_frame` in a process whose agent is recording every call."""

PROGRAM = """
import sys
import frametap

def add(a, b):
    return a + b

def mul(a, b):
    return a * b

def sub(a, b):
    return a - b

def down(n):
    return n and down(n - 1)

def callback(frame):
    if frame.f_code is add.__code__:
        return frametap.CustomCode(mul.__code__)

with frametap.record(c_calls=True) as recording:
    for _ in range(100):
        sub(1, 2)
assert [e.kind for e in recording.events if e.name == "sub"] == ["call", "line", "return"] * 100

frametap.set_eval_frame(callback)
assert sum(add(3, 4) for _ in range(200)) == 2400
if sys.version_info >= (3, 12):  # Before, the agent misses deep calls in any case.
    sys.setrecursionlimit(30_000)
    down(19_999)
frametap.set_eval_frame(None)
assert sum(add(3, 4) for _ in range(300)) == 2100
print(20_000 * (sys.version_info >= (3, 12)))
"""


def test_the_agent_counts_exactly_the_calls_that_ran(home):
    deep = int(home.run(home.script(PROGRAM)))
    assert [home.calls(name) for name in ("sub", "mul", "add", "down")] == [100, 200, 300, deep]
