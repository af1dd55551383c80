"""A collector on either store, and real data to fill it with."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import workers
from common import BENCH, program

sys.path.append(str(BENCH.parent))
from clickhouse import Cluster

EVERY_CALL = "--watch pricing.checkout --watch-rate 1000000 --probe-budget 100% --backlog 1GB"
STORES = ["SQLite", "two shards"]


def serve(python, calls):
    """Has the shop take that many orders, with every call recorded and each order captured."""
    command = workers.command(python, "flask", agent=["--calls", "all", *EVERY_CALL.split()])
    with workers.started(python, {"agent": command}) as running:
        for _ in range(calls // 200 - 4):
            workers.time_round(running["agent"])


@contextlib.contextmanager
def collector(store, copy_from=None):
    """Gives its process and those of its ClickHouse. Commands go to it meanwhile."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(os.environ.update, FRAMETAP_HOME=os.environ["FRAMETAP_HOME"])
        os.environ["FRAMETAP_HOME"] = str(folder / "home")
        command, servers = [program("frametapd")], []
        if store != "SQLite":
            cluster = stack.enter_context(Cluster(folder))
            command += cluster.flags("frametap")
            servers = [server.process for server in cluster.servers]
            if copy_from:
                subprocess.check_output([*command, "--copy-from", copy_from])
        elif copy_from:
            command += ["--store", copy_from]
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        assert "msg=serving" in process.stderr.readline()
        yield process, servers
