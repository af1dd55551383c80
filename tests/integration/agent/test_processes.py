"""The agent follows a process tree, and the application cannot tell that it is there."""

import signal
import sys

import pytest

from harness import FRAMETAP, PROGRAMS, SHOP, eventually, tell


@pytest.mark.parametrize(
    "method", ["os.fork", "fork", "spawn", "forkserver", "subprocess", "fork-while-busy"]
)
def test_every_child_reports_once(home, method):
    # Python itself warns of a fork in a process with threads.
    warnings = "ignore" if method == "fork-while-busy" else "always"
    home.run("-W", f"{warnings}::DeprecationWarning", PROGRAMS / "workers.py", method)
    top = home.top()
    assert (top["job"]["calls"], top["work"]["calls"]) == (4, 4000)
    assert home.dropped() == 0


def test_many_forks_give_no_warning(home):
    source = """
        import os
        for _ in range(100):
            if os.fork() == 0: os._exit(0)
            os.wait()
    """
    home.run("-W", "always", home.script(source))
    assert len(home.ask("ps")) == 101


@pytest.mark.parametrize("server", [["--preload"], [], ["--threads", "4"]], ids=str)
def test_gunicorn_workers_share_one_uplink(home, server, monkeypatch):
    monkeypatch.syspath_prepend(SHOP)
    import load

    process, port = home.serve("-w", 2, *server, flags=["--calls", "all"])
    statuses = [load.send(port, number) for number in range(300)]
    assert (statuses.count(200), statuses.count(500)) == (294, 6)
    eventually(lambda: home.calls("pricing.checkout") == 300)
    assert len(home.uplinks()) == 1
    assert len(home.ask("ps")) >= 3
    process.terminate()
    home.finish(process, stderr=None)
    checkout = home.top()["pricing.checkout"]
    assert (checkout["calls"], checkout["errors"]) == (300, 6)


def test_a_shell_script_gets_one_uplink_for_its_pythons(home):
    ticker = f"{sys.executable} {PROGRAMS / 'ticker.py'}"
    shell = home.popen(FRAMETAP, "run", "--", "sh", "-c", f"{ticker} | {ticker}")
    assert tell(shell, 5) == 5
    eventually(lambda: len(home.uplinks()) == 1)  # Each starts one, and the loser leaves.
    home.finish(shell)
    assert [process["service"] for process in home.ask("ps")] == ["ticker", "ticker"]


def test_the_application_sees_no_child_descriptor_or_python_thread(home):
    source = """
        import os, signal, threading, time
        signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD"))
        time.sleep(0.2)
        try: os.wait()
        except ChildProcessError: print("no child")
        print(len(os.listdir("/proc/self/fd")), threading.active_count())
        print(len(os.listdir("/proc/self/task")))
    """
    assert home.run(home.script(source)) == "no child\n4 1\n2\n"


def test_the_uplink_holds_none_of_the_applications_descriptors(home):
    source = """
        import os, sys
        os.close(1)
        sys.stdin.read()
        os._exit(0)
    """
    process = home.start(home.script(source))
    assert process.stdout.read() == ""
    assert eventually(home.uplinks)


def test_a_daemon_that_closes_every_descriptor_is_unharmed(home):
    source = """
        import os, time
        def work(): pass
        if os.fork(): os._exit(0)
        os.setsid()
        if os.fork(): os._exit(0)
        os.closerange(0, 4096)
        files = [open(f"file{n}", "w") for n in range(20)]
        for _ in range(15):
            work()
            time.sleep(0.1)
    """
    home.run(home.script(source))
    assert home.calls("work") == 15
    assert {path.stat().st_size for path in home.folder.glob("file*")} == {0}


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("sys.exit(7)", 7),
        ("os._exit(3)", 3),
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
        ("os.execv('/bin/true', ['true'])", 0),
        ("import atexit; atexit._clear()", 0),
    ],
)
def test_calls_survive_any_ending_with_busy_daemon_threads(home, ending, code):
    source = f"""
        import os, sys, threading
        def work(): pass
        def noise(): pass
        def spin():
            while True: noise()
        for _ in range(3): threading.Thread(target=spin, daemon=True).start()
        for _ in range(1000): work()
        {ending}
    """
    home.run(home.script(source), code=code)
    assert home.calls("work") == 1000
    assert [process["state"] for process in home.ask("ps")] == ["ended"]


@pytest.mark.once
@pytest.mark.parametrize(
    "order", ["import grpc; frametap.start(**o)", "frametap.start(**o); import grpc"]
)
def test_grpcio_works_beside_the_agent(home, order):
    source = f"""
        import frametap
        from concurrent.futures import ThreadPoolExecutor
        o = dict(service="app", calls="all")
        {order}
        def echo(request, context): return request
        server = grpc.server(ThreadPoolExecutor(2))
        methods = {{"Echo": grpc.unary_unary_rpc_method_handler(echo)}}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("S", methods)])
        server.add_insecure_port("unix:echo.sock")
        server.start()
        call = grpc.insecure_channel("unix:echo.sock").unary_unary("/S/Echo")
        assert all(call(b"hi") == b"hi" for _ in range(20))
        server.stop(None).wait()
    """
    home.finish(home.popen(sys.executable, home.script(source)), stderr=None)
    assert home.calls("echo") == 20


def test_start_follows_children_and_can_change_options(home):
    source = f"""
        import subprocess, sys, frametap
        def work(): pass
        work()
        assert frametap.start(service="first", calls="all")
        work()
        assert frametap.start(service="app", calls="all")
        work(), work()
        subprocess.run([sys.executable, {str(PROGRAMS / "workers.py")!r}], check=True)
    """
    home.finish(home.popen(sys.executable, home.script(source)))
    assert home.calls("work") == 1002
    assert {row["function"]: row["calls"] for row in home.ask("top", "first")}["__main__.work"] == 1


@pytest.mark.parametrize(
    ("arguments", "service"),
    [(["-m", "json.tool", "--help"], "json.tool"), (["-Bmthis"], "this"), (["-c", ""], "python")],
)
def test_the_default_service_name(home, arguments, service):
    home.finish(home.popen(FRAMETAP, "run", "--", sys.executable, *arguments))
    assert [process["service"] for process in home.ask("ps")] == [service]
