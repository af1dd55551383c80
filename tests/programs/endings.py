"""Forks a child for each way to end. It goes a step further for each line on stdin."""

import ctypes
import json
import os
import signal
import sys

libc = ctypes.CDLL(None)


def fail_to_exec_and_die():
    try:
        os.execv("/nowhere", ["nothing"])
    except OSError:
        os.kill(os.getpid(), signal.SIGKILL)


ENDINGS = {
    "exit": lambda: sys.exit(7),
    "_exit": lambda: os._exit(3),
    "_exit from C": lambda: libc._exit(0),
    "execv": lambda: os.execv("/bin/sh", ["sh", "-c", "kill -KILL $$"]),
    "execve": lambda: os.execve("/bin/true", ["true"], {}),
    "failed exec": fail_to_exec_and_die,
    "SIGTERM": lambda: os.kill(os.getpid(), signal.SIGTERM),
    "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "SIGSEGV": lambda: libc.strlen(None),
    "SIGABRT": os.abort,
}


def main():
    assert os.execve in os.supports_fd
    gate, opener = os.pipe()
    pids = {}
    for name, end in ENDINGS.items():
        pids[name] = os.fork()
        if pids[name] == 0:
            os.close(opener)
            os.read(gate, 1)
            end()
    input(json.dumps(pids) + "\n")
    os.close(opener)
    for pid in pids.values():
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    input("dead\n")
    for pid in pids.values():
        os.waitpid(pid, 0)
    input("reaped\n")


main()
