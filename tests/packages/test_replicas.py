"""Replicated tables, on one shard of two servers with a real ZooKeeper."""

import contextlib
import os
import signal
import socket
import subprocess
import time

import pytest

from clickhouse import Cluster, free_port
from harness import FRAMETAP, PROGRAMS, ROOT, eventually, tell

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def cluster(home):
    port, exchange_port = free_port(), free_port()
    settings = f"clientPortAddress=127.0.0.1\nclientPort={port}\ndataDir={home.folder}/zookeeper"
    settings = home.script(settings + "\nadmin.enableServer=false\nforceSync=no", "zoo.cfg")
    server = "org.apache.zookeeper.server.ZooKeeperServerMain"
    home.popen("java", "-cp", "/usr/share/java/zookeeper.jar", server, settings)

    def serves():
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as asker:
            asker.sendall(b"srvr")
            return b"Mode" in asker.makefile("rb").read()

    eventually(serves)

    def replication(server):
        return f"""<zookeeper><node><host>127.0.0.1</host><port>{port}</port></node></zookeeper>
            <interserver_http_host>{server.host}</interserver_http_host>
            <interserver_http_port>{exchange_port}</interserver_http_port>"""

    with Cluster(home.folder, shards=1, replicas=2, more=replication) as cluster:
        cluster.options = "?cluster=shards&replicated=1"
        yield cluster


def test_the_store_suite(cluster):
    store = {
        "TEST_STORE": cluster.url("x", cluster.options),
        "TEST_STORE_PASSWORD": cluster.password,
    }
    command = [ROOT / "build/bin/server_tests", "--gtest_filter=StoreTest.*:ClusterTest.*"]
    subprocess.check_call(command, env={**os.environ, **store})


def test_a_collector_goes_on_without_its_server(cluster, home):
    collector = home.popen(FRAMETAP + "d", *cluster.flags("frametap", cluster.options))
    assert "msg=serving" in (line := collector.stderr.readline()), line
    ticker = home.start(PROGRAMS / "ticker.py")
    tell(ticker, 100)
    eventually(lambda: home.calls("tick") == 100)
    first, second = cluster.servers

    def kill_once_the_other_has_it_all(server, other):
        behind = "SELECT sum(queue_size + (log_pointer <= log_max_index AND log_max_index > 0))"
        collector.send_signal(signal.SIGSTOP)  # Or it would write more meanwhile.
        time.sleep(1)
        eventually(lambda: other.sql(behind + " FROM system.replicas") == "0")
        server.kill()
        collector.send_signal(signal.SIGCONT)

    kill_once_the_other_has_it_all(first, second)
    tell(ticker, 50)
    eventually(lambda: home.calls("tick") == 150)
    first.launch()
    first.await_ready()
    home.finish(ticker)
    kill_once_the_other_has_it_all(second, first)
    eventually(lambda: home.calls("tick") == 150)
