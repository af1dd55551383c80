"""Starting Pythons that know nothing of Frametap, and looking at them from outside."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from harness import PROGRAMS, Console, eventually

# With -I, it cannot import the environment's Frametap.
PYTHON = os.path.realpath(sys.executable)
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

WORK = """
    def work(password=None, iban=None):
        pass
"""


def plain(home, source=WORK, command=(PYTHON,), **options):
    """A console with no agent."""
    program = textwrap.dedent(source) + (PROGRAMS / "console_loop.py").read_text()
    console = Console(home.popen(*command, "-I", "-c", program, **options))
    console.run("pass")
    return console


def waiter(home, *arguments):
    process = home.popen(PYTHON, "-I", PROGRAMS / "attach" / "waits.py", *arguments)
    assert process.stdout.readline() == "ready\n"
    if arguments[0] != "busy":
        eventually(lambda: status(process.pid, "State").startswith("S"))
    return process


def attach(home, pid, *flags, **expected):
    return home.cli("attach", pid, "--service", "app", "--calls", "all", *flags, **expected)


def see_calls(home, console, count=3):
    before = home.calls("work")
    console.run(f"for _ in range({count}): work()")
    eventually(lambda: home.calls("work") == before + count)


def status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split(None, 1)[1] for line in lines if line.startswith(field + ":"))


def has_agent(pid):
    return "memfd:frametap (deleted)" in Path(f"/proc/{pid}/maps").read_text()


def footprint(pid):
    """What attach and detach must leave as they found it."""
    fields = {name: status(pid, name) for name in ("Threads", "SigBlk", "TracerPid")}
    return {**fields, "descriptors": sorted(os.listdir(f"/proc/{pid}/fd")), "agent": has_agent(pid)}


def native(folder, part, *flags):
    """Compiles one part of programs/attach/native.c, by default as a library."""
    output = folder / part.lower()
    source = PROGRAMS / "attach" / "native.c"
    flags = flags or ["-shared", "-fPIC"]
    subprocess.check_call(["cc", "-O1", f"-D{part}", source, *flags, "-o", output])
    return output
