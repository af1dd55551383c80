"""server_worker.py [LAUNCHER...]: as call_worker.py, for the demo's shop under gunicorn.

The load comes from this process, which shares its core with the server. Its own CPU time is
left out.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from common import cpu_ns
from workloads import DEMO

sys.path.insert(0, str(DEMO / "shop"))
import load


def request(number):
    tenant, order = load.make_order(number)
    body = json.dumps(order)
    head = f"POST /checkout HTTP/1.1\r\nHost: shop\r\nX-Tenant: {tenant}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n{body}".encode()


def do_round(address, requests):
    # Many wait at a time, so that the server never does.
    for first in range(0, len(requests), 20):
        connections = [socket.create_connection(address) for _ in range(20)]
        for connection, each in zip(connections, requests[first:]):
            connection.sendall(each)
        for connection in connections:
            while connection.recv(65536):
                pass
            connection.close()


def main():
    requests = [request(number) for number in range(100)] * 2
    listener = socket.create_server(("127.0.0.1", 0))
    command = [sys.executable, "-m", "gunicorn", "--log-level", "error", "app:app"]
    server = subprocess.Popen(
        [*sys.argv[1:], *command, "-b", f"fd://{listener.fileno()}"],
        cwd=DEMO / "shop",
        pass_fds=[listener.fileno()],
    )
    do_round(listener.getsockname(), requests)
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    pids = [server.pid, *map(int, children)]
    for line in sys.stdin:
        for pid in pids:
            os.sched_setaffinity(pid, os.sched_getaffinity(0))
        rounds, end, before = 0, time.monotonic() + float(line), sum(map(cpu_ns, pids))
        while rounds == 0 or time.monotonic() < end:
            do_round(listener.getsockname(), requests)
            rounds += 1
        spent = sum(map(cpu_ns, pids)) - before
        print(rounds, spent, spent, flush=True)
    server.terminate()
    server.wait()


main()
