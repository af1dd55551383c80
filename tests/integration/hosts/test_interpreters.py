"""Unusual interpreters, and unusual things done to them."""

import os
import signal
import sys
import sysconfig

import pytest

from harness import FRAMETAP, eventually

LAUNCHER = [FRAMETAP, "run", "--service", "app", "--calls", "all", "--"]


@pytest.mark.parametrize(
    "library", ["PyDLL", pytest.param("CDLL", marks=pytest.mark.once)], ids=["gil", "no-gil"]
)
def test_a_child_forked_from_c_runs_and_reports(home, faults_library, library):
    """The agent's thread wants the GIL every second, so it is waiting for it at the fork."""
    source = f"""
        import ctypes, os, signal
        def work(): pass
        child = ctypes.{library}({str(faults_library)!r}).fork_after(1_100_000) == 0
        signal.alarm(60)
        for _ in range(1000): work()
        if not child: assert os.wait()[1] == 0
    """
    home.run(home.script(source))
    assert (home.calls("work"), home.dropped()) == (2000, 0)
    assert [row["end"] for row in home.ask("ps")] == ["exited", "exited"]


def test_a_child_forked_from_c_does_not_count_the_threads_that_it_lost(home, faults_library):
    source = f"""
        import ctypes, os, threading
        def work(): pass
        def lost(started):
            started.set()
            threading.Event().wait()
        started = threading.Event()
        threading.Thread(target=lost, args=[started], daemon=True).start()
        started.wait()
        if ctypes.CDLL({str(faults_library)!r}).fork_after(100_000) == 0:
            for _ in range(1000): work()
            os.abort()
        os.wait()
    """
    home.run(home.script(source))
    assert home.calls("work") == 1000
    [crash] = home.ask("crashes", "app")
    assert [thread["faulted"] for thread in crash["threads"]] == [True]


def test_subinterpreters_are_left_alone_and_silent(home):
    source = """
        import sys
        def work(): pass
        if sys.version_info >= (3, 13):
            import _interpreters as interpreters
            kinds = [{"config": "isolated"}, {"config": "legacy"}]
            create = lambda config: interpreters.create(config)
        else:
            import _xxsubinterpreters as interpreters
            kinds = [{"isolated": True}, {"isolated": False}]
            create = interpreters.create
        for kind in kinds:
            work()
            other = create(**kind)
            failure = interpreters.run_string(other, '''if True:
                import os, sys
                def inner(n): return os.path.join("a", str(n))
                assert [inner(n) for n in range(5000)][-1] == "a/4999"
                assert not [name for name in sys.modules if name.startswith("frametap")]
                os.write(1, b"ran\\\\n")
            ''')
            assert failure is None, failure
            interpreters.destroy(other)
        work()
    """
    assert home.run(home.script(source)) == "ran\nran\n"
    top = home.top()
    assert (top["work"]["calls"], "inner" in top, len(home.ask("ps"))) == (3, False, 1)


def test_the_gil_stays_as_it_was_while_threads_are_recorded_and_probed(home):
    source = """
        import sys, threading
        def work(n): return {"n": n}
        def job():
            for n in range(2000): work(n)
        threads = [threading.Thread(target=job) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(getattr(sys, "_is_gil_enabled", lambda: True)())
    """
    output = home.run(home.script(source), flags=["--calls", "all", "--watch", "*.work"])
    assert output == f"{not sysconfig.get_config_var('Py_GIL_DISABLED')}\n"
    assert home.calls("work") == 8000
    assert "n" in home.ask("snapshots", "app", "--limit", 1)[0]["values"]


@pytest.mark.debian
def test_the_same_build_serves_another_patch_release(home):
    """`./dev test --all` sets OTHER_PYTHON to Debian's build of this version."""
    source = """
        import asyncio, os, sys
        class Order:
            def __init__(self, id): self.id, self.items = id, [{"qty": 2}]
        def items(order): yield from order.items
        async def total(order):
            await asyncio.sleep(0)
            return sum(item["qty"] for item in items(order))
        def fail(order): raise KeyError(order.id)
        async def main():
            for id in range(1000): await total(Order(id))
            try: fail(Order(5))
            except KeyError: pass
        def crash(order): os.abort()
        asyncio.run(main())
        crash(Order(7))
    """
    command = [*LAUNCHER[:-1], "--watch", "*.total", "--", os.environ["OTHER_PYTHON"]]
    home.finish(home.popen(*command, home.script(source)), code=-signal.SIGABRT)
    assert home.ask("ps")[0]["python"].rstrip("t") != sys.version.split()[0]
    top = home.top()
    assert [top[name]["calls"] for name in ["Order.__init__", "items", "total"]] == [
        1002,
        1000,
        1000,
    ]
    snapshot = home.ask("snapshots", "app")[-1]
    assert snapshot["values"] == {"order.id": 0, "order.items[0]['qty']": 2, "@return": 2}
    assert home.ask("errors", "app")[0]["values"]["order.id"] == 5
    assert home.ask("crashes", "app")[0]["threads"][0]["stack"][0]["values"]["order.id"] == 7


@pytest.mark.tools
@pytest.mark.parametrize(
    ("options", "ending", "end"),
    [
        ([], "pass", "exited"),
        ([], "os._exit(0)", "exited"),
        ([], "ctypes.string_at(0)", "signal"),
        (["-X", "faulthandler"], "ctypes.string_at(0)", "signal"),
    ],
)
def test_a_containers_first_process_loses_nothing_at_its_end(home, options, ending, end):
    source = f"""
        import ctypes, os
        assert os.getpid() == 1
        def work(): pass
        input("ready\\n")
        for _ in range(1000): work()
        {ending}
    """
    home.ask("ps")  # The collector runs outside the container.
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
    process = home.popen(*container, *LAUNCHER, sys.executable, *options, home.script(source))
    eventually(lambda: home.ask("ps"))
    process.communicate("\n")
    eventually(lambda: home.ask("ps")[0]["end"] == end)
    assert home.calls("work") == 1000
    assert [bool(crash["threads"][0]["stack"]) for crash in home.ask("crashes", "app")] == (
        [True] if end == "signal" else []
    )


@pytest.mark.once
@pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to drop")
def test_a_process_that_drops_privileges_goes_on_reporting(home):
    source = """
        import os, sys
        def work(): pass
        work()
        os.setgid(65534), os.setuid(65534)
        input("dropped\\n")
        work()
        os.abort()
    """
    process = home.start(home.script(source))
    assert process.stdout.readline() == "dropped\n"
    eventually(lambda: home.calls("work") == 1)
    print(file=process.stdin, flush=True)
    home.finish(process, code=-signal.SIGABRT)
    assert home.calls("work") == 2
    assert home.ask("crashes", "app")[0]["threads"][0]["faulted"]


@pytest.mark.once
def test_the_exit_code_is_kept_while_the_collector_is_down(home):
    source = """
        import sys, threading
        def spin():
            while True: (lambda: None)()
        threading.Thread(target=spin, daemon=True).start()
        sys.exit(7)
    """
    process = home.start(home.script(source), flags=["--collector", f"unix:{home.folder}/none"])
    assert (process.communicate(timeout=60), process.returncode) == (("", ""), 7)


@pytest.mark.once
def test_tools_that_were_there_before_the_agent_keep_working(home):
    source = """
        import cProfile, coverage, frametap
        def work():
            return 1
        lines, profile = coverage.Coverage(data_file=None), cProfile.Profile()
        lines.start(), profile.enable()
        frametap.start(service="app", calls="all", watch=["*.work"])
        work()
        profile.disable(), lines.stop()
        work()
        assert 4 in lines.get_data().lines(__file__)
        assert [row.callcount for row in profile.getstats() if row.code is work.__code__] == [1]
    """
    home.finish(home.popen(sys.executable, home.script(source)))
    assert (home.calls("work"), len(home.ask("snapshots", "app"))) == (2, 2)


@pytest.mark.once
def test_generated_code_adds_no_memory_to_the_uplink_or_the_collector(home):
    console = home.console("", flags=["--calls", "all"])
    pids = home.uplinks() + home.collectors()

    def resident_kb_after(rounds):
        console.run("for n in range(50_000): eval(f'(lambda: {n})()')")
        eventually(lambda: home.calls("<lambda>") == rounds * 50_000)
        statuses = [open(f"/proc/{pid}/status").read() for pid in pids]  # noqa: SIM115
        return [int(status.partition("RssAnon:")[2].split()[0]) for status in statuses]

    before, after = resident_kb_after(1), resident_kb_after(2)
    # A definition for each would take over 10 MB.
    assert all(second - first < 4000 for first, second in zip(before, after)), (before, after)
