"""Two collectors on two shards of ClickHouse."""

import json
import signal

import pytest
from faults import ALL_TIME, Ledger, Proxy, assert_nothing_lost

from clickhouse import Cluster
from harness import FRAMETAP, PROGRAMS, eventually, tell

pytestmark = [pytest.mark.tools, pytest.mark.timeout(300)]


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


def start_collector(home, cluster, name):
    process = home.popen(FRAMETAP + "d", "--home", home.folder / name, *cluster.flags("frametap"))
    assert "msg=serving" in (line := process.stderr.readline()), line
    process.socket = str(home.folder / name / "collector.sock")
    process.address = "unix:" + process.socket
    return process


def test_killing_a_collector_and_stopping_a_shard_loses_and_doubles_nothing(cluster, home):
    first, second = (start_collector(home, cluster, name) for name in "ab")
    home.environment["FRAMETAP_COLLECTOR"] = second.address
    balancer = Proxy(home)
    balancer.target = first.socket
    ledger = Ledger(home, "--collector", balancer.address)

    def await_more_calls():
        before = ledger.made()
        eventually(lambda: home.calls("tick") > before, seconds=60)

    await_more_calls()
    balancer.losing_replies = True  # So that stored batches are sent again.
    await_more_calls()
    balancer.target = second.socket
    first.kill()
    balancer.losing_replies = False
    await_more_calls()

    shard = cluster.servers[1]
    shard.kill()
    for query in ["top", "snapshots", "errors", "ps"]:
        answer = home.cli(query, "app", *ALL_TIME, code=1)
        assert (answer.stdout, "ClickHouse" in answer.stderr) == ("", True)
    connections = balancer.connections
    eventually(lambda: "cannot store" in second.stderr.readline())
    ledger.advance(500)
    shard.launch()
    shard.await_ready()
    await_more_calls()
    assert connections > 1
    assert_nothing_lost(home, ledger)
    balancer.close()


def test_what_is_set_through_one_collector_reaches_the_agents_of_all(cluster, home):
    collectors = [start_collector(home, cluster, name) for name in "ab"]
    tickers = [
        home.start(PROGRAMS / "ticker.py", flags=["--collector", each.address, "--calls", "off"])
        for each in collectors
    ]
    home.environment["FRAMETAP_COLLECTOR"] = collectors[0].address
    other = ["--collector", collectors[1].address]
    eventually(lambda: len(home.ask("ps")) == 2)

    def both_are(state):
        return [row["state"] for row in home.ask("probes", "app", *other)] == [state] * 2

    watch = home.popen(FRAMETAP, "watch", "app", "__main__.tick", "--hits", 5, "--json")
    eventually(lambda: both_are("armed"))
    for ticker in tickers:
        tell(ticker, 3)
    hits = [json.loads(line) for line in watch.communicate(timeout=30)[0].splitlines()]
    assert watch.returncode == 0
    assert len({hit["id"] for hit in hits}) == len(hits) == 5
    assert {hit["pid"] for hit in hits} == {ticker.pid for ticker in tickers}
    assert home.ask("show", hits[0]["id"], *other) == [hits[0]]

    record = home.popen(FRAMETAP, "record", "app", "--for", "2s", "--json", *other)
    eventually(lambda: all(tell(each, 10) for each in tickers) and record.poll() is not None)
    rows = [json.loads(line) for line in record.communicate()[0].splitlines()]
    assert [row["events"] > 0 for row in rows] == [True, True]

    home.cli("pause", "app")
    assert [row["paused"] for row in home.ask("ps", *other)] == [True, True]
    collectors[0].send_signal(signal.SIGTERM)
    assert collectors[0].wait(10) == 0
    actions = [row["action"] for row in home.ask("audit", *other)]
    assert sorted(actions) == ["pause", "record", "watch"]


def test_a_copied_store_gives_the_same_answers(cluster, home):
    source = """
        import ctypes, sys
        def check(order):
            try: price(order)
            except KeyError: pass
        def price(order): return order["weight"]
        for line in sys.stdin:
            for n in range(60): check({"n": n, **({} if n % 3 else {"weight": 1})})
            print(flush=True)
        ctypes.string_at(0)
    """
    flags = ["--calls", "all", "--watch", "__main__.price", "--watch-rate", "1000"]
    service = home.start(home.script(source), flags=flags)
    eventually(lambda: home.ask("ps"))
    record = home.popen(FRAMETAP, "record", "app", "--for", "500ms")
    while record.poll() is None:
        print(file=service.stdin, flush=True)
        service.stdout.readline()
        home.ask("ps")
    home.finish(service, code=-signal.SIGSEGV)

    def answers():
        queries = ["top", "flame", "errors", "snapshots", "crashes", "ps", "audit"]
        found = {query: home.ask(query, "app") for query in queries}
        found["explain"] = home.ask("explain", "app", "__main__.price", "--failed")
        home.cli("export", "app", "--format", "perfetto", "-o", home.folder / "trace")
        return {**found, "export": (home.folder / "trace").read_bytes()}

    before = answers()
    assert all(before.values())
    home.cli("stop")
    flags = [*cluster.flags("frametap"), "--copy-from", home.path / "store.sqlite"]
    copy = home.popen(FRAMETAP + "d", *flags)
    assert "Copied 1 crashes" in copy.communicate()[0]
    assert copy.returncode == 0
    home.environment["FRAMETAP_COLLECTOR"] = start_collector(home, cluster, "a").address
    assert answers() == before


def test_a_store_that_cannot_be_used_is_refused_with_the_cause(cluster, home):
    cluster.servers[0].sql("CREATE DATABASE theirs")
    cluster.servers[0].sql("CREATE TABLE theirs.orders (id UInt8) ENGINE = Memory")
    start_collector(home, cluster, "a")
    for flags, cause in [
        (["--store", cluster.url("x").replace("@", f":{cluster.password}@")], "password-file"),
        (["--store", cluster.url("x")], "Password"),
        (["--store", "clickhouse:///x"], "takes a file, or clickhouse://"),
        (cluster.flags("x", "?cluster=none"), "no cluster named 'none'"),
        (cluster.flags("x", "?clustr=shards"), "cannot take 'clustr=shards'"),
        (cluster.flags("frametap", ""), "Add ?cluster="),
        (cluster.flags("theirs"), "another program's tables"),
        ([*cluster.flags("x"), "--max-size", "1GB"], "no --max-size"),
    ]:
        collector = home.popen(FRAMETAP + "d", *flags)
        complaint = collector.communicate(timeout=30)[1]
        assert (collector.returncode in (1, 2), cause in complaint) == (True, True), complaint
        assert cluster.password not in complaint
