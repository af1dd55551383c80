"""Two versions or times side by side, and one function over time."""

import datetime
import time
import xml.etree.ElementTree as ET

import pytest

from harness import PROGRAMS, eventually, tell

pytestmark = pytest.mark.once

SOURCE = """
    import json, sys, time
    def steady(): json.dumps(1)
    def query(): time.sleep(0.0002)
    def legacy(): pass
    def walk(depth):
        if depth: walk(depth - 1)
    def handle():
        for _ in range(20): steady()
        walk(3)
        for _ in range(1 if sys.argv[1] == "1" else 8): query()
        if sys.argv[1] == "1": legacy()
    for _ in range(int(sys.argv[2])): handle()
"""


def run(home, version, requests):
    flags = ["--calls", "all", "--label", f"version={version}"]
    home.run(home.script(SOURCE), version, requests, flags=flags)


def test_versions_are_compared_at_the_same_traffic(home):
    run(home, 1, 400)
    run(home, 2, 200)
    rows = home.ask("top", "app", "--baseline", "version=1")
    assert rows[0]["function"] == "__main__.query"
    calls = {row["function"]: (row["baseline"]["calls"], row["calls"]) for row in rows}
    assert calls["__main__.query"] == (200, 1600)
    assert calls["__main__.steady"] == (4000, 4000)
    assert calls["__main__.legacy"] == (200, 0)
    text = home.cli("top", "app", "--baseline", "1", "--sort", "calls", "--limit", 2).stdout
    assert ["+700%" in text.splitlines()[1], "gone" in text, "by 0.5" in text] == [True] * 3

    whole = {
        side: sum(row["self_ns"] for row in r)
        for side, r in [(0, rows), (1, [x["baseline"] for x in rows])]
    }
    for limit in (5, 0):
        nodes = home.ask("flame", "app", "--baseline", "1", "--limit", limit)
        assert sum(node["self_ns"] for node in nodes) == whole[0]
        assert sum(node["baseline"]["self_ns"] for node in nodes) == pytest.approx(whole[1], 1e-4)
    assert [node["function"] for node in nodes[1:3]] == ["__main__.handle", "__main__.query"]
    home.cli("flame", "app", "--baseline", "1", "-o", home.folder / "diff.svg")
    assert "__main__.legacy" in "".join(ET.parse(home.folder / "diff.svg").getroot().itertext())

    assert "no process" in home.cli("top", "app", "--baseline", "7", code=1).stderr
    run(home, 3, 1)
    assert "2, 3" in home.cli("top", "app", "--baseline", "1", code=2).stderr


def test_times_are_compared(home):
    run(home, 1, 100)
    middle = datetime.datetime.now().isoformat()
    run(home, 2, 100)
    [row] = home.ask("top", "app", "--baseline", f"1h..{middle}", "--limit", 1)
    assert (row["function"], row["baseline"]["calls"], row["calls"]) == ("__main__.query", 100, 800)
    assert "baseline has no" in home.cli("top", "app", "--baseline", "1d", code=1).stderr


def test_callers_callees_and_own_code(home):
    run(home, 1, 10)
    [walk] = home.ask("function", "app", "__main__.walk")
    callers = {row["function"]: row for row in walk["callers"]}
    assert {name: row["calls"] for name, row in callers.items()} == {
        "__main__.handle": 10,
        "__main__.walk": 30,
    }
    assert callers["__main__.handle"]["total_ns"] == walk["total_ns"]
    assert callers["__main__.walk"]["total_ns"] < walk["total_ns"]
    assert "json.dumps" in home.cli("function", "app", "*.steady").stdout
    assert "__main__.walk" in home.cli("function", "app", "__main__.wlak", code=1).stderr

    everything, own = home.ask("flame", "app"), home.ask("flame", "app", "--own")
    assert {node["function"].split(".")[0] for node in own if node["depth"] > 0} == {"__main__"}
    assert sum(node["self_ns"] for node in own) == sum(node["self_ns"] for node in everything)
    rows = [row for row in home.ask("top", "app") if row["function"].startswith("__main__.")]
    assert home.ask("top", "app", "--own") == rows


def test_a_function_over_time(home):
    ticker = home.start(PROGRAMS / "ticker.py")
    for calls, total in [(5, 5), (20, 25)]:
        tell(ticker, calls)
        eventually(lambda: home.calls("tick") == total)
        time.sleep(1)
    [tick] = home.ask("function", "app", "__main__.tick", "--limit", 1000)
    busy = [step for step in tick["steps"] if step["calls"]]
    assert [(step["calls"], step["rate"]) for step in busy] == [(5, 5), (20, 20)]
    assert all(step["p99_ns"] > 0 for step in busy)
