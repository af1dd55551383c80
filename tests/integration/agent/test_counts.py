"""With `--calls all`, `top` is exact."""

import collections
import json
import subprocess
import sys

from harness import PROGRAMS

MS = 1_000_000


def test_every_call_shape_is_counted(home):
    expected = json.loads(home.run(PROGRAMS / "call_shapes.py", 70_000))
    top = home.top()
    assert sum(expected.values()) > 2_000_000
    assert {name: top[name]["calls"] for name in expected if name in top} == expected
    assert top.get("never_started", {"calls": 0})["calls"] == 0
    assert {name: top[name]["errors"] for name in expected if top[name]["errors"]} == {
        "fails": 70_000
    }
    assert not any(row["estimated"] for row in top.values())
    assert home.dropped() == 0


def test_library_counts_agree_with_setprofile(home):
    program = PROGRAMS / "library_calls.py"
    expected = json.loads(subprocess.check_output([sys.executable, program, "count"]))
    home.run(program)
    counted = collections.Counter()
    for name, row in home.top().items():
        if name.startswith(("ast.", "_ast_unparse.", "copy.")):
            counted[name.rpartition(".")[2]] += row["calls"]
    assert len(expected) > 50
    assert {name: counted[name] for name in expected} == expected


def test_threads_have_their_own_stacks(home):
    source = """
        import sys, threading
        sys.setswitchinterval(0.0001)
        def leaf(): pass
        def left():
            for _ in range(100_000): leaf()
        def right():
            for _ in range(50_000): leaf()
        threads = [threading.Thread(target=each) for each in [left, right] * 4]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """
    home.run(home.script(source))
    assert home.callers("leaf") == {"left": 400_000, "right": 200_000}
    assert home.dropped() == 0


def test_greenlets_have_their_own_stacks_and_durations(home):
    source = """
        import time, greenlet
        hub = greenlet.getcurrent()
        def leaf(): pass
        def wait(): hub.switch()
        def left():
            for _ in range(30): wait(); leaf()
        def right():
            for _ in range(20): wait(); leaf()
        running = [greenlet.greenlet(each) for each in [left, right] * 2]
        while running := [each for each in running if not each.dead]:
            for each in running: each.switch()
            time.sleep(0.002)
    """
    home.run(home.script(source))
    assert home.callers("leaf") == {"left": 60, "right": 40}
    assert home.top()["left"]["p50_ns"] > 55 * MS


def test_overlapping_coroutines_are_one_call_each(home):
    source = """
        import asyncio, time
        async def request():
            for _ in range(4):
                time.sleep(0.005)
                await asyncio.sleep(0.05)
        async def main():
            cancelled = asyncio.ensure_future(asyncio.sleep(10))
            await asyncio.gather(request(), request())
            cancelled.cancel()
        asyncio.run(main())
    """
    home.run(home.script(source))
    top = home.top()
    request = top["request"]
    assert request["calls"] == 2
    assert 40 * MS <= request["total_ns"] < request["awaited_ns"]
    assert request["awaited_ns"] >= 390 * MS
    assert request["p50_ns"] >= 200 * MS
    assert top["asyncio.tasks.sleep"]["errors"] == 0


def test_times_add_up_and_recursion_counts_once(home):
    source = """
        import time
        def even(n): return odd(n - 1) if n else time.sleep(0.1)
        def odd(n): return even(n - 1)
        def main():
            time.sleep(0.05)
            even(600)
        start = time.monotonic_ns()
        main()
        print(time.monotonic_ns() - start)
    """
    elapsed = int(home.run(home.script(source)))
    top = home.top()
    assert 150 * MS <= top["main"]["total_ns"] <= elapsed * 1.001
    assert top["main"]["total_ns"] == top["main"]["self_ns"] + top["even"]["total_ns"]
    assert top["even"]["total_ns"] == top["even"]["self_ns"] + top["odd"]["self_ns"]
    assert 100 * MS <= top["odd"]["total_ns"] <= top["even"]["total_ns"]


def test_a_call_that_the_recursion_limit_refuses_is_not_counted(home):
    source = """
        count = 0
        def forever():
            global count
            count += 1
            forever()
        import sys
        sys.setrecursionlimit(60)
        try: forever()
        except RecursionError: print(count)
    """
    count = int(home.run(home.script(source)))
    row = home.top()["forever"]
    assert (row["calls"], row["errors"]) == (count, count)


def test_code_loaded_before_start_has_qualified_names(home):
    source = """
        import functools
        def plain_decorator(function):
            return lambda *args: function(*args)
        class Outer:
            class Inner:
                @plain_decorator
                def hidden(self): pass
                @functools.lru_cache
                def cached(self): pass
                @property
                def size(self):
                    def nested(): pass
                    nested()
        import frametap
        assert frametap.start(service="app", calls="all")
        inner = Outer.Inner()
        inner.hidden(), inner.cached(), inner.size
    """
    home.finish(home.popen(sys.executable, home.script(source)))
    top = home.top()
    for name in ["hidden", "cached", "size", "size.<locals>.nested"]:
        assert top["Outer.Inner." + name]["calls"] == 1


def test_generated_code_adds_no_memory(home):
    source = """
        import gc
        def resident():
            with open("/proc/self/status") as file:
                return next(int(line.split()[1]) for line in file if line.startswith("RssAnon"))
        def batch():
            for n in range(20_000):
                eval(f"(lambda: {n})()")
                if n % 500 == 0: gc.collect()  # Without a GIL, only a collection frees code.
            return resident()
        batch()
        print(-batch() + [batch(), batch()][1])
    """
    assert int(home.run(home.script(source))) < 1000
    assert home.top()["<lambda>"]["calls"] == 80_000


def test_odd_names_arrive_intact(home):
    source = r"""
        space = {"__name__": "módulo\x1b[31m"}
        exec(compile("def 函数(): pass", "bad\udcff.py", "exec"), space)
        space["函数"]()
    """
    home.run(home.script(source))
    assert home.top()["módulo\x1b[31m.函数"]["calls"] == 1
    assert "\x1b" not in home.cli("top", "app", "--limit", 1000).stdout
