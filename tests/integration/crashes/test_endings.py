"""How a process ended, by what the kernel will tell, and what it was doing if it was killed."""

import ctypes
import json
import os
import platform
import re
import signal
import struct
import sys

import pytest

from harness import FRAMETAP, PROGRAMS, Console, eventually

KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))

KNOWN = {
    "exit": ("exited", None, 7),
    "_exit": ("exited", None, 3),
    "_exit from C": ("exited", None, 0),
    "execv": ("exec", None, None),
    "execve": ("exec", None, None),
    "failed exec": ("signal", "SIGKILL", None),
    "SIGTERM": ("signal", "SIGTERM", None),
    "SIGKILL": ("signal", "SIGKILL", None),
    "SIGSEGV": ("signal", "SIGSEGV", None),
    "SIGABRT": ("signal", "SIGABRT", None),
}
CRASHES = {"failed exec", "SIGKILL", "SIGSEGV", "SIGABRT"}


def refuse_pidfd_get_info():
    """From now on that request fails as it does on an older kernel, here and in all children."""
    ioctl = {"x86_64": 16, "aarch64": 29}[platform.machine()]
    load, jump_if_equal, answer = 0x20, 0x15, 0x06
    steps = [
        (load, 0, 0, 0),  # The system call.
        (jump_if_equal, 0, 3, ioctl),
        (load, 0, 0, 24),  # Its second argument.
        (jump_if_equal, 0, 1, 0xC040FF0B),
        (answer, 0, 0, 0x50000 | 25),  # ENOTTY
        (answer, 0, 0, 0x7FFF0000),  # Allowed.
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    no_new_privileges, seccomp = 38, 22
    assert prctl(no_new_privileges, *map(ctypes.c_ulong, [1, 0, 0, 0])) == 0
    assert prctl(seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


def run_endings(home, seen_before_reaping, **options):
    """Returns the end of each child, and which of them are listed as crashes."""
    parent = home.start(PROGRAMS / "endings.py", flags=[], **options)
    names = {pid: name for name, pid in json.loads(parent.stdout.readline()).items()}
    eventually(lambda: len(home.ask("ps")) == len(names) + 1)

    def ends():
        rows = [row for row in home.ask("ps") if row["state"] == "ended"]
        found = {names[row["pid"]]: (row["end"], row["signal"], row["exit_code"]) for row in rows}
        return len(found) == len(names) and found

    [uplink] = home.uplinks()
    if not seen_before_reaping:
        os.kill(uplink, signal.SIGSTOP)
        eventually(lambda: is_stopped(uplink))
    assert Console(parent).run("") == "dead"
    if not seen_before_reaping:
        assert Console(parent).run("") == "reaped"
        os.kill(uplink, signal.SIGCONT)
    return eventually(ends), {names[row["pid"]] for row in home.ask("crashes", "app")}


def is_stopped(pid):
    def state(task):
        with open(f"/proc/{pid}/task/{task}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0]

    return all(state(task) == "T" for task in os.listdir(f"/proc/{pid}/task"))


@pytest.mark.once
@pytest.mark.skipif(KERNEL < (6, 15), reason="this kernel keeps no exit status for a pidfd")
def test_with_pidfd_get_info_every_end_is_known(home):
    assert run_endings(home, seen_before_reaping=False) == (KNOWN, CRASHES)
    table = home.cli("ps").stdout
    assert all(f" {state} " in table for state in ["exited 7", "exec", "SIGTERM", "running"])


@pytest.mark.once
def test_without_it_every_end_is_known_that_is_seen_before_the_parent_reaps(home):
    found = run_endings(home, seen_before_reaping=True, preexec_fn=refuse_pidfd_get_info)
    assert found == (KNOWN, CRASHES)


def test_when_the_kernel_says_nothing_the_process_does_or_it_has_vanished(home):
    silent = {"_exit from C", "failed exec", "SIGTERM", "SIGKILL"}
    expected = {**KNOWN, **dict.fromkeys(silent, ("vanished", None, None))}
    expected["exit"] = ("exited", None, None)
    found = run_endings(home, seen_before_reaping=False, preexec_fn=refuse_pidfd_get_info)
    assert found == (expected, CRASHES | silent)


def the_crash(home):
    [crash] = eventually(lambda: home.ask("crashes", "app", code=None))
    return crash


def names(rows):
    return [row["function"].removeprefix("__main__.") for row in rows]


BUSY = """
    import sys, threading
    def helper(): pass
    def wait(started):
        started.set()
        threading.Event().wait()
    def charge(order, password):
        helper()
        print(flush=True)
        sys.stdin.buffer.raw.read(1)
    started = threading.Event()
    threading.Thread(target=wait, args=[started]).start()
    started.wait()
    charge({"id": 7}, "hunter2-hunter2")
"""


@pytest.mark.once
def test_sigkill_leaves_the_recorded_stacks_the_last_calls_and_the_calls_in_flight(home):
    process = home.start(home.script(BUSY), flags=["--calls", "all", "--watch", "*.charge"])
    process.stdout.readline()
    eventually(lambda: home.calls("helper"))
    process.kill()
    crash = the_crash(home)
    assert (crash["pid"], crash["signal"]) == (process.pid, "SIGKILL")
    main, other = crash["threads"]
    assert (main["stack_source"], main["faulted"]) == ("recording", False)
    assert names(main["stack"]) == ["charge", "<module>"]
    assert "wait" in names(other["stack"])
    assert names(main["last_calls"])[:2] == ["helper", "charge"]
    assert 1e6 < main["last_calls"][0]["age_ns"] <= main["last_calls"][1]["age_ns"] < 100e9
    [call] = crash["calls_in_flight"]
    assert (call["values"]["order['id']"], call["redacted"]) == (7, {"password": "name"})
    text = home.cli("crashes", "app").stdout
    assert "order['id'] = 7" in text and "before  __main__.helper" in text
    assert "hunter2" not in text


@pytest.mark.once
def test_last_calls_are_no_stack_if_recording_was_off_at_the_end(home):
    process = home.start(home.script(BUSY), flags=["--calls", "all"])
    process.stdout.readline()
    eventually(lambda: home.calls("helper"))
    home.cli("pause", "app")
    eventually(lambda: home.ask("ps")[0]["paused"])
    process.kill()
    main = the_crash(home)["threads"][0]
    assert (main["stack_source"], main["stack"]) == (None, [])
    assert names(main["last_calls"])[0] == "helper"
    assert "has no known stack" in home.cli("crashes", "app").stdout


@pytest.mark.once
def test_an_exec_from_c_and_a_restart_of_the_agent_are_no_crash(home):
    source = """
        import ctypes, frametap
        frametap.start(depth=2)
        ctypes.CDLL(None).execl(b"/bin/cat", b"cat", None)
    """
    home.start(home.script(source))
    eventually(lambda: [row["end"] for row in home.ask("ps")] == ["detached", "exec"])
    assert home.ask("crashes", "app") == []
    assert "No crashes" in home.cli("crashes", "app").stdout


@pytest.mark.tools
@pytest.mark.parametrize(("kills", "end"), [(5, "out_of_memory"), (4, "signal")])
def test_a_kill_that_the_cgroup_counts_is_lack_of_memory(home, kills, end):
    """The cgroup is a stand-in, in a mount namespace of the test's own."""
    (home.folder / "cgroup").mkdir()
    events = home.folder / "cgroup" / "memory.events"
    events.write_text("oom 9\noom_kill 4\n")
    mount = 'mount --bind cgroup /sys/fs/cgroup && exec "$@"'
    command = [FRAMETAP, "run", "--service", "app", "--", sys.executable, "-c", "input()"]
    process = home.popen("unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-", *command)
    eventually(lambda: home.ask("ps"))
    [uplink] = home.uplinks()
    # The kernel counts and kills in one go.
    os.kill(uplink, signal.SIGSTOP)
    eventually(lambda: is_stopped(uplink))
    events.write_text(f"oom 9\noom_kill {kills}\n")
    process.kill()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    os.kill(uplink, signal.SIGCONT)
    assert the_crash(home)["end"] == end
