"""Debuggers, profilers and other evaluators work beside the agent, whoever comes or goes first."""

import sys

import pytest

from harness import eventually

SOURCE = r"""
    import ctypes, sys
    def work(n):
        n += 1
        return n

    class Coverage:
        def on(self):
            import coverage
            self.tool = coverage.Coverage(data_file=None)
            self.tool.start()
        def off(self):
            self.tool.stop()
            assert {4, 5} <= set(self.tool.get_data().lines(__file__))

    class Debugger:
        def on(self):
            import io, pdb
            self.output = io.StringIO()
            typed = io.StringIO("p n * 1000\nc\n" * 9)
            self.tool = pdb.Pdb(stdin=typed, stdout=self.output, nosigint=True, readrc=False)
            self.tool.reset()
            self.tool.set_break(__file__, 5)
            self.tool.botframe = sys._getframe(2)
            self.tool.set_continue()
            sys.settrace(self.tool.trace_dispatch)
        def off(self):
            sys.settrace(None)
            assert "8000" in self.output.getvalue(), self.output.getvalue()

    class Profiler:
        def on(self):
            import cProfile
            self.tool = cProfile.Profile()
            self.tool.enable()
        def off(self):
            self.tool.disable()
            assert [row.callcount for row in self.tool.getstats() if row.code is work.__code__]
"""

OTHER_EVALUATOR = """
    import ctypes, hooks
    other = ctypes.CDLL("./other.so")
    def work(n): return n
    def load():
        global before
        before = hooks.evaluator()
        ctypes.c_void_p.in_dll(other, "next").value = before if CHAINS else hooks.DEFAULT
        hooks.set_evaluator(ctypes.cast(other.evaluate, ctypes.c_void_p).value)
    def unload(): hooks.set_evaluator(before)
    def seen(): return ctypes.c_long.in_dll(other, "frames").value
"""


@pytest.mark.parametrize("tool", ["Coverage", "Debugger", "Profiler"])
def test_tracers_and_profilers(home, tool):
    console = home.console(SOURCE, flags=["--calls", "all"])
    console.run(f"tool = {tool}(); tool.on()")
    probe = home.arm("watch", "__main__.work", "--lines")
    console.run("work(7)")
    console.run("tool.off(); work(1); tool.on(); work(7)")
    home.hits(3)
    home.cli("probes", "rm", probe)
    console.run("work(7); tool.off()")
    home.finish(console.process)
    assert [
        [step["line"] for step in row["lines"]] for row in home.ask("snapshots", "app")[-3:]
    ] == [[4, 5]] * 3
    assert home.calls("work") == 4


@pytest.mark.parametrize("chains", [True, False])
def test_another_evaluator(home, chains):
    source = home.script(
        """
        void* (*next)(void*, void*, int);
        long frames;
        void* evaluate(void* thread, void* frame, int throwing) {
          ++frames;
          return next(thread, frame, throwing);
        }
        """,
        "other.c",
    )
    assert home.popen("cc", "-shared", "-fPIC", "-O1", source, "-o", "other.so").wait() == 0
    console = home.console(OTHER_EVALUATOR + f"    CHAINS = {chains}\n", flags=["--calls", "all"])
    console.run("load()")
    if sys.version_info[:2] != (3, 13):  # There we leave the slot alone.
        eventually(home.dropped)
    assert console.run("count = seen(); work(1); print(seen() > count)") == "True"
    console.run("unload(); work(2)")
    home.finish(console.process)
    assert home.calls("work") == (2 if chains or sys.version_info >= (3, 12) else 1)
