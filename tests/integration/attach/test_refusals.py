"""Each refusal gives the remedy, and leaves the target as it was."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from attaching import NOBODY, PYTHON, WORK, attach, footprint, needs_root, plain, see_calls, status

from harness import FRAMETAP, eventually

pytestmark = pytest.mark.once

FILTER = """
    import ctypes, struct
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, {call}), (6, 0, 0, {verdict}), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(38, 1, 0, 0, 0) == 0
    assert prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
"""
MEMFD_CREATE, REBOOT, CLONE3 = 319, 169, 435
KILL, FAIL_WITH_EAGAIN = 0x80000000, 0x5000B


def refusal(home, console, *launcher):
    pid = console.process.pid
    before = footprint(pid)
    command = [*(launcher or [FRAMETAP]), "attach", str(pid)]
    done = subprocess.run(command, env=home.environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert footprint(pid) == before
    assert console.run("print('well')") == "well"
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["attach"], "name the process"),
        (["attach", "gunicorn"], "is no pid"),
        (["detach", "0"], "is no pid"),
        (["attach", "999999999", "999999998"], "unexpected argument"),
        (["attach", "--depth", "3", "999999999", "--servise", "a"], "--service"),
    ],
)
def test_wrong_usage(home, arguments, advice):
    assert advice in home.cli(*arguments, code=2).stderr


def test_no_process_and_no_python(home):
    assert "no such process" in attach(home, 999_999_999, code=1).stderr
    cat = home.popen("cat")
    assert "`cat`, which has loaded no CPython" in attach(home, cat.pid, code=1).stderr
    assert "neither it nor its children" in attach(home, cat.pid, "--children", code=1).stderr
    assert cat.communicate("well") == ("well", "")


def test_stopped(home):
    pid = plain(home).process.pid
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: status(pid, "State").startswith("T"))
    assert f"kill -CONT {pid}" in attach(home, pid, code=1).stderr
    assert status(pid, "State").startswith("T")
    os.kill(pid, signal.SIGCONT)


def test_already_traced(home):
    console, debugger = plain(home), plain(home)
    debugger.run(f"import ctypes; ctypes.CDLL(None).ptrace(0x4206, {console.process.pid}, 0, 0)")
    assert f"process {debugger.process.pid} is tracing it" in refusal(home, console)
    debugger.process.communicate()


@needs_root
def test_no_right_to_trace(home):
    console = plain(home, command=[*NOBODY, PYTHON], cwd="/")
    assert "SYS_PTRACE" in refusal(home, console, "setpriv", "--bounding-set=-sys_ptrace", FRAMETAP)
    # It may read the installation, wherever that is.
    reader = [*NOBODY, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    assert "another user (uid 0). Run this with sudo" in refusal(
        home, plain(home), *reader, FRAMETAP
    )


@needs_root
def test_no_proc(home):
    console = plain(home, WORK + "    import os")
    console.run(f"os.chroot('{home.folder}')")
    assert "has no /proc" in refusal(home, console)


@needs_root
def test_seccomp(home):
    def filtered(call, verdict):
        return plain(home, WORK + FILTER.format(call=call, verdict=verdict))

    assert "kill it for calling memfd_create" in refusal(home, filtered(MEMFD_CREATE, KILL))
    assert "cannot start a thread" in refusal(home, filtered(CLONE3, FAIL_WITH_EAGAIN))
    console = filtered(REBOOT, KILL)
    attach(home, console.process.pid)
    see_calls(home, console)


def test_a_python_that_was_not_built_for(home):
    [package] = Path(sys.prefix).glob("lib/*/site-packages/frametap")
    copy = home.folder / "other"
    ignored = shutil.ignore_patterns("3.*", "frametap-c*", "frametap-uplink")
    shutil.copytree(package, copy / "frametap", ignore=ignored)
    (copy / "bin").mkdir()
    launcher = shutil.copy(FRAMETAP, copy / "bin")
    assert "was not built for" in refusal(home, plain(home), launcher)


@pytest.mark.tools
def test_a_python_that_is_too_old(home):
    process = home.popen("python2.7", "-u", "-c", "print; raw_input()")
    process.stdout.readline()
    assert "needs CPython 3.9" in attach(home, process.pid, code=1).stderr
    assert process.communicate("\n") == ("", "")


def test_the_services_own_options_are_wrong(home):
    console = plain(home, env={**home.environment, "FRAMETAP_DEPTH": "deep"})
    assert "FRAMETAP_DEPTH" in refusal(home, console)
