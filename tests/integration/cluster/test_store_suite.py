"""The C++ tests of the store, on two shards of the oldest ClickHouse and on the current engine."""

import os
import subprocess
import sys

import pytest

from clickhouse import Cluster
from harness import PROGRAMS, ROOT

pytestmark = [pytest.mark.tools, pytest.mark.timeout(600)]


def run_suite(url, password):
    environment = {**os.environ, "TEST_STORE": url, "TEST_STORE_PASSWORD": password}
    command = [ROOT / "build/bin/server_tests", "--gtest_filter=StoreTest.*:ClusterTest.*"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "OK ] StoreTest." in done.stdout
    assert "OK ] ClusterTest." in done.stdout


def test_two_shards(tmp_path):
    with Cluster(tmp_path) as cluster:
        run_suite(cluster.url("unused"), cluster.password)


def test_the_current_engine(home):
    server = home.popen(sys.executable, PROGRAMS / "chdb_server.py", home.folder, stderr=None)
    run_suite(f"clickhouse://127.0.0.1:{int(server.stdout.readline())}", "")
