"""Waits once in the way that its argument names, until a line comes, and prints the outcome.

The C library is called directly where Python would hide an EINTR by trying again.
"""

import asyncio
import ctypes
import os
import select
import signal
import socket
import struct
import sys
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)
line_came = threading.Event()


def after_line(action):
    thread = threading.Thread(target=lambda: (sys.stdin.readline(), action()))
    thread.start()
    return thread


def read():
    return libc.read(0, ctypes.create_string_buffer(1), 1) == 1


def accept():
    server = socket.create_server(("127.0.0.1", 0))
    after_line(lambda: socket.create_connection(server.getsockname()).close())
    return libc.accept(server.fileno(), None, None) >= 0


def epoll():
    poller = select.epoll()
    poller.register(0, select.EPOLLIN)
    return libc.epoll_wait(poller.fileno(), ctypes.create_string_buffer(12), 1, -1) == 1


def poll():
    watched = ctypes.create_string_buffer(struct.pack("ihh", 0, select.POLLIN, 0))
    return libc.poll(watched, 1, 100_000) == 1


def join():
    after_line(line_came.set).join()
    return line_came.is_set()


def event_loop():
    async def wait():
        came = asyncio.Event()
        asyncio.get_running_loop().add_reader(0, came.set)
        return await asyncio.wait_for(came.wait(), 100)

    return asyncio.run(wait())


def busy():
    after_line(line_came.set)
    count = total = 0
    while not line_came.is_set():
        count += 1
        total += 0.5
    return total == count / 2


def sleep():
    """Ends by SIGUSR1, and checks that the time left is right."""
    signal.signal(signal.SIGUSR1, lambda *_: None)
    main = threading.get_ident()
    after_line(lambda: signal.pthread_kill(main, signal.SIGUSR1))
    left = (ctypes.c_long * 2)()
    start = time.monotonic()
    result = libc.nanosleep((ctypes.c_long * 2)(100, 0), left)
    slept = time.monotonic() - start
    return result == -1 and slept > 0.01 and abs(100 - slept - left[0] - left[1] / 1e9) < 1


def main_thread_writes():
    """The main thread is in a call that must be left alone, so another has to serve."""
    out, into = os.pipe()

    def drain():
        with open(out, "rb") as pipe:
            pipe.read(1 << 20)

    after_line(drain)
    return os.write(into, bytes(1 << 20)) == 1 << 20


def registers():
    return ctypes.CDLL(sys.argv[2]).registers_survive_read() == 1


print("ready", flush=True)
print(globals()[sys.argv[1]](), flush=True)
