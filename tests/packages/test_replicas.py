"""Replicated tables, on one shard of two servers with a real ZooKeeper."""

import os
import subprocess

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
    eventually(
        lambda: subprocess.run(["bash", "-c", f": </dev/tcp/127.0.0.1/{port}"]).returncode == 0
    )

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
    eventually(lambda: second.sql("SELECT sum(queue_size) FROM system.replicas") == "0")
    first.kill()
    tell(ticker, 50)
    eventually(lambda: home.calls("tick") == 150)
    first.launch()
    first.await_ready()
    home.finish(ticker)
    eventually(lambda: first.sql("SELECT sum(queue_size) FROM system.replicas") == "0")
    second.kill()
    eventually(lambda: home.calls("tick") == 150)
