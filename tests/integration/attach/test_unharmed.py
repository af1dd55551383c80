"""Whatever the target is doing, and whatever happens to `frametap attach`, it goes on as before."""

import itertools
import os
import signal
import subprocess
import sys
import threading

import pytest
from attaching import attach, footprint, has_agent, native, plain, status, waiter

from harness import FRAMETAP, SHOP, eventually

sys.path.append(str(SHOP))
import load

CYCLES = int(os.environ.get("ATTACH_CYCLES", "3"))
WAITS = ["read", "accept", "epoll", "poll", "join", "event_loop", "sleep", "main_thread_writes"]


def cycle(home, pid, *flags):
    home.cli("attach", pid, "--service", "app", *flags)
    home.cli("detach", pid, *flags)


def attach_with_signal(home, pid, tracer, step, number, **victim):
    """Returns whether it came as far as that call of ptrace."""
    trigger = {"LD_PRELOAD": str(tracer), "STEP": str(step), "SIGNAL": str(int(number)), **victim}
    command = [FRAMETAP, "attach", str(pid)]
    done = subprocess.run(command, env={**home.environment, **trigger}, capture_output=True)
    return b"step" in done.stderr


def settle(home, pid):
    """Waits for what an attach has left running, and undoes it."""
    eventually(lambda: status(pid, "State").startswith("S"))
    eventually(lambda: int(status(pid, "Threads")) == 1 + has_agent(pid))
    if has_agent(pid):  # The second thread may still be the one that loads it.
        eventually(lambda: "Try again later" not in home.cli("detach", pid, code=None).stderr)
    assert not has_agent(pid)


@pytest.mark.once
@pytest.mark.parametrize("wait", WAITS)
def test_a_waiting_call_notices_nothing(home, wait):
    process = waiter(home, wait)
    cycle(home, process.pid)
    assert process.poll() is None
    assert process.communicate("\n") == ("True\n", "")


@pytest.mark.once
def test_registers_survive_and_so_does_killing_attach_at_every_step(home):
    tracer = native(home.folder, "TRACER")
    process = waiter(home, "registers", native(home.folder, "REGISTERS"))
    home.ask("ps")
    before = footprint(process.pid)
    for step in itertools.count(1):
        reached = attach_with_signal(home, process.pid, tracer, step, signal.SIGKILL)
        settle(home, process.pid)
        assert footprint(process.pid) == before
        if not reached:
            break
    assert step > 20
    assert process.communicate("\n") == ("True\n", "")


@pytest.mark.once
def test_a_signal_at_any_step_interrupts_the_wait(home):
    tracer = native(home.folder, "TRACER")
    source = """
        import os, signal
        signal.signal(signal.SIGUSR1, lambda *_: os.write(2, b"handled\\n"))
    """
    process = plain(home, source).process
    home.ask("ps")
    for step in [*range(1, 10), *range(10, 100, 3)]:
        settle(home, process.pid)
        victim = str(process.pid)
        if not attach_with_signal(home, process.pid, tracer, step, signal.SIGUSR1, VICTIM=victim):
            break
        assert process.stderr.readline() == "handled\n"
    assert step > 20
    assert process.communicate() == ("", "")


@pytest.mark.once
def test_never_inside_the_allocator(home):
    allocator = native(home.folder, "ALLOCATOR")
    source = f"""
        import ctypes, select, sys
        def allocate():
            print(flush=True)
            while not select.select([0], [], [], 0)[0]:
                for _ in range(100):
                    bytes(1000)
        ctypes.CDLL("{allocator}").wait_inside_allocator()
        allocate()
    """
    environment = {**home.environment, "LD_PRELOAD": str(allocator)}
    process = home.popen(sys.executable, home.script(source), env=environment)
    assert process.stdout.readline() == "inside\n"
    waiting = home.popen(FRAMETAP, "attach", process.pid)
    switches = int(status(process.pid, "voluntary_ctxt_switches"))
    eventually(lambda: int(status(process.pid, "voluntary_ctxt_switches")) > switches + 20)
    assert not has_agent(process.pid)
    print(file=process.stdin, flush=True)
    assert waiting.wait() == 0
    home.cli("detach", process.pid)
    for _ in range(5):
        cycle(home, process.pid)
    assert process.communicate("\n") == ("\n", "")


def test_cycles_against_a_loaded_gunicorn_fail_no_request(home):
    server, port = home.serve("-w", "2", flags=None)
    statuses, done = [], threading.Event()

    def send():
        while not done.is_set():
            statuses.append(load.send(port, 1))

    def workers():
        with open(f"/proc/{server.pid}/task/{server.pid}/children") as children:
            return children.read().split()

    eventually(lambda: len(workers()) == 2 and load.send(port, 1) == 200)
    before = workers()
    sender = threading.Thread(target=send)
    sender.start()
    try:
        for _ in range(CYCLES):
            assert attach(home, server.pid, "--children").stdout.count("Attached") == 3
            sent = len(statuses)
            eventually(lambda: len(statuses) > sent + 2)
            assert home.cli("detach", server.pid, "--children").stdout.count("Detached") == 3
    finally:
        done.set()
        sender.join()
    print(f"{len(statuses)} requests; workers: {[status(pid, 'VmRSS') for pid in before]}")
    assert set(statuses) == {200}
    assert workers() == before
    eventually(lambda: home.calls("pricing.checkout") >= 2 * CYCLES)
