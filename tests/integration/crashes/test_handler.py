"""The handler of fatal signals gives the stack and its locals, and changes nothing else."""

import os
import resource
import signal
import sys
import textwrap

import pytest

from harness import SHOP, eventually

OFF = ["--calls", "off"]


@pytest.fixture
def script(home, faults_library):
    def write(source):
        libraries = f"libc, faults = ctypes.CDLL(None), ctypes.CDLL({str(faults_library)!r})\n"
        return home.script("import ctypes, os, signal\n" + libraries + textwrap.dedent(source))

    return write


def faulting_stack(home, signal_name="SIGSEGV"):
    [crash] = home.ask("crashes", "app")
    thread = crash["threads"][0]
    assert (crash["signal"], thread["faulted"]) == (signal_name, True)
    assert thread["stack_source"] == "handler"
    return thread["stack"]


def test_the_faulting_stack_has_redacted_locals_and_other_threads_have_stacks(home, script):
    source = """
        import array, threading
        class Note:
            def __init__(self, text): self.text, self.marks = text, array.array("i", [1])
        def width(note, copy, größe=3):
            shared = lambda: note
            return libc.strlen(None)
        def handle(password):
            return width(Note("Olé \\U0001f382"), "is " + password)
        def churn(started):
            started.set()
            while True: [{} for _ in range(100)]
        started = threading.Event()
        threading.Thread(target=churn, args=[started], daemon=True).start()
        started.wait()
        handle("hunter2-hunter2")
    """
    home.run(script(source), flags=OFF, code=-signal.SIGSEGV)
    width, handle, module = faulting_stack(home)
    assert [(frame["function"], frame["line"]) for frame in (width, handle, module)] == [
        ("__main__.width", 9),
        ("__main__.handle", 11),
        ("__main__.<module>", 18),
    ]
    assert (width["values"]["note.text"], width["values"]["größe"]) == ("Olé \U0001f382", 3)
    assert (width["redacted"], handle["redacted"]) == ({"copy": "copy"}, {"password": "name"})
    [crash] = home.ask("crashes", "app")
    assert crash["end_detail"].startswith("at address 0x0") and "not all" not in crash["end_detail"]
    assert "__main__.churn" in [frame["function"] for frame in crash["threads"][1]["stack"]]
    assert "hunter2" not in home.cli("crashes", "app", "--full").stdout


def test_c_stack_overflow_in_a_thread_and_a_bad_pointer_among_its_locals(home, script):
    source = """
        import threading
        def poke(address, value): ctypes.c_void_p.from_address(address).value = value
        def work(before, wild, after):
            items = ctypes.c_void_p.from_address(id(wild) + list.__basicsize__ - 16).value
            poke(items, 8)
            faults.overflow(0)
        threading.stack_size(512 << 10)
        threading.Thread(target=work, args=(1, [None], {"a": 2})).start()
    """
    home.run(script(source), flags=[], code=-signal.SIGSEGV)
    work = faulting_stack(home)[0]
    assert (work["values"]["before"], work["values"]["after['a']"]) == (1, 2)
    assert work["omitted"] == {"wild": "unreadable"}


@pytest.mark.once
@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("faults.overflow(0)", "SIGSEGV"),
        ("ctypes.PyDLL(None).strlen(None)", "SIGSEGV"),
        ("libc.free(ctypes.c_void_p(id(libc) + 1))", "SIGABRT"),
        ("os.kill(os.getpid(), signal.SIGFPE)", "SIGFPE"),
        ("signal.raise_signal(signal.SIGILL)", "SIGILL"),
        ("file.truncate(0); view[0]", "SIGBUS"),
    ],
)
def test_each_fatal_signal(home, script, fault, name):
    source = f"""
        import mmap
        file = open("data", "wb+", 0)
        file.write(b"x")
        view = mmap.mmap(file.fileno(), 1)
        def descend(depth):
            if depth < 300: descend(depth + 1)
            {fault}
        descend(0)
    """
    home.run(script(source), code=-getattr(signal, name), stderr=None)
    stack = faulting_stack(home, name)
    assert (stack[0]["values"], len(stack), stack[-1]["function"]) == (
        {"depth": 300},
        128,
        "(other)",
    )
    assert "more of the same" in home.cli("crashes", "app").stdout


@pytest.mark.once
def test_the_core_dump_is_as_without_the_agent(home, script):
    def allow_core():
        _, most = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    path = script("libc.strlen(None)")
    plain = home.popen(sys.executable, path, preexec_fn=allow_core)
    expected = os.waitid(os.P_PID, plain.pid, os.WEXITED | os.WNOWAIT)
    watched = home.start(path, preexec_fn=allow_core)
    found = os.waitid(os.P_PID, watched.pid, os.WEXITED | os.WNOWAIT)
    assert (found.si_code, found.si_status) == (expected.si_code, signal.SIGSEGV)
    [crash] = eventually(lambda: home.ask("crashes", "app", code=None))
    assert ("core dumped" in crash["end_detail"]) == (found.si_code == os.CLD_DUMPED)


@pytest.mark.parametrize("when", ["before", pytest.param("after", marks=pytest.mark.once)])
@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("faults.overflow(0)", "SIGSEGV"),
        pytest.param("os.abort()", "SIGABRT", marks=pytest.mark.once),
    ],
)
def test_faulthandler_still_prints_once(home, script, when, fault, name):
    path = script(f"import faulthandler\nfaulthandler.enable()\ndef work(n): {fault}\nwork(5)")
    process = home.start(*(["-X", "faulthandler"] if when == "before" else []), path, flags=OFF)
    assert process.stderr.read().count("Fatal Python error") == 1
    home.finish(process, code=-getattr(signal, name))
    assert faulting_stack(home, name)[0]["values"] == {"n": 5}


def run_with_own_handler(home, script, reaction, body, **expected):
    source = f"""
        import frametap
        faults.handle_faults({["repair", "jump out", "give up", "exit"].index(reaction)})
        frametap.start(service="app")
        def work(n):
            {body}
        work(5)
    """
    return home.finish(home.popen(sys.executable, script(source)), **expected)


@pytest.mark.once
@pytest.mark.parametrize("reaction", ["repair", "jump out"])
def test_a_fault_that_another_handler_recovers_from_is_no_crash(home, script, reaction):
    body = "[faults.touch_guarded_page() for _ in range(2)]; raise SystemExit(1)"
    run_with_own_handler(home, script, reaction, body, code=1)
    assert home.ask("crashes", "app") == []


@pytest.mark.once
def test_a_handler_that_recovers_often_and_then_gives_up(home, script):
    body = "[faults.touch_guarded_page() for _ in range(20_000)]; libc.strlen(None)"
    run_with_own_handler(home, script, "repair", body, code=-signal.SIGSEGV, stderr="own handler\n")
    assert faulting_stack(home)[0]["values"] == {"n": 5}
    assert home.ask("crashes", "app")[0]["end_detail"].startswith("at address 0x0")


@pytest.mark.once
def test_a_handler_that_exits_keeps_its_exit_code(home, script):
    run_with_own_handler(home, script, "exit", "libc.strlen(None)", code=70, stderr="own handler\n")
    [crash] = home.ask("crashes", "app")
    assert (crash["end"], crash["exit_code"]) == ("exited", 70)
    assert crash["threads"][0]["stack"][0]["values"] == {"n": 5}


@pytest.mark.once
def test_a_python_handler_set_later_runs_and_an_abort_is_still_caught(home, script):
    source = """
        import time
        faults.handler_of.restype = ctypes.c_void_p
        ours = faults.handler_of(signal.SIGABRT)
        before = signal.signal(signal.SIGABRT, lambda *_: print("handled", flush=True))
        assert before == signal.SIG_DFL
        while faults.handler_of(signal.SIGABRT) != ours: time.sleep(0.01)
        signal.raise_signal(signal.SIGABRT)
        def work(n): os.abort()
        work(5)
    """
    assert home.run(script(source), code=-signal.SIGABRT) == "handled\n"
    assert faulting_stack(home, "SIGABRT")[0]["values"] == {"n": 5}


@pytest.mark.once
def test_threads_that_fault_together_make_one_crash(home, script):
    source = """
        import threading
        barrier = threading.Barrier(8)
        def work(n):
            barrier.wait()
            libc.strlen(None)
        for _ in range(8): threading.Thread(target=work, args=[5]).start()
    """
    home.run(script(source), code=-signal.SIGSEGV)
    assert faulting_stack(home)[0]["values"] == {"n": 5}


@pytest.mark.once
def test_a_crash_while_python_shuts_down(home, script):
    source = """
        class Holder:
            def __del__(self, crash=libc.strlen): crash(None)
        holder = Holder()
    """
    home.run(script(source), code=-signal.SIGSEGV)
    assert faulting_stack(home)[0]["function"] == "__main__.Holder.__del__"
    assert "as Python shut down" in home.cli("crashes", "app").stdout


@pytest.mark.once
def test_values_are_left_out_where_probes_are_denied(home, script):
    path = script("def pay(n): libc.strlen(None)\ndef view(n): pay(n)\nview(5)")
    home.run(path, flags=["--probe-deny", "*.pay"], code=-signal.SIGSEGV)
    assert [frame.get("values") for frame in faulting_stack(home)] == [None, {"n": 5}, None]


@pytest.mark.once
def test_with_the_option_off_no_signal_is_caught(home, script):
    process = home.start(
        script("assert faults.handler_of(signal.SIGSEGV) == 0\nlibc.strlen(None)"),
        flags=OFF,
        env={**home.environment, "FRAMETAP_CRASH_HANDLER": "false"},
    )
    [crash] = eventually(lambda: home.ask("crashes", "app", code=None))
    assert (crash["signal"], crash["threads"]) == ("SIGSEGV", [])
    home.finish(process, code=-signal.SIGSEGV)


@pytest.mark.once
def test_the_shops_crash(home, monkeypatch):
    monkeypatch.syspath_prepend(SHOP)
    import load

    _, port = home.serve("-w", 1)
    assert load.send(port, 9000, gift_note="Happy birthday \U0001f382") == 0
    [crash] = eventually(lambda: home.ask("crashes", "app", code=None))
    frame = crash["threads"][0]["stack"][0]
    assert frame["function"] == "receipt.note_width"
    assert frame["values"] == {"note": "Happy birthday \U0001f382", "raw": None}
    everything = home.cli("crashes", "app", "--full").stdout
    assert "order.payment" in everything
    assert load.CARD not in everything and load.TOKEN not in everything
    assert load.send(port, 1) == 200
