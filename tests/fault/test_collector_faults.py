"""The collector dies or stays away; the service goes on, and no data is lost or doubled unsaid."""

import os
import random
import signal
import time

import pytest

from harness import PROGRAMS, eventually, tell

pytestmark = pytest.mark.once


def test_sigkill_under_load_loses_and_doubles_nothing(home):
    flags = ["--calls", "all", "--watch", "__main__.tick", "--watch-rate", "1000000"]
    tickers = [home.start(PROGRAMS / "ticker.py", flags=flags) for _ in range(3)]
    eventually(lambda: len(home.ask("ps")) == 3)
    pauses = random.Random(1)
    made = 0
    for _ in range(12):
        [collector] = eventually(home.collectors)
        for _ in range(pauses.randrange(1, 30)):
            made = sum(tell(ticker, 20) for ticker in tickers)
            time.sleep(0.02)
        os.kill(collector, signal.SIGKILL)
        made = sum(tell(ticker, 20) for ticker in tickers)
        eventually(lambda: collector not in home.collectors())
        home.ask("ps")  # Starts it again.
    for ticker in tickers[1:]:
        assert ticker.communicate() == ("", "")
    home.finish(tickers[0])

    assert home.calls("tick") == made
    numbers = [row["values"]["number"] for row in home.ask("snapshots", "app", "--limit", 100_000)]
    assert sorted(numbers) == sorted([*range(1, made // 3 + 1)] * 3)
    assert home.dropped() == 0


def test_the_backlog_arrives_after_the_service_has_ended(home):
    ticker = home.start(PROGRAMS / "ticker.py")
    eventually(lambda: home.ask("ps"))
    home.cli("stop")
    tell(ticker, 1234)
    assert ticker.communicate() == ("", "")
    assert home.uplinks()
    assert not home.collectors()
    eventually(lambda: home.calls("tick") == 1234)
    eventually(lambda: not home.uplinks())


def test_a_backlog_that_overflows_is_reported(home):
    source = """
        import sys, time
        def handle(text): pass
        sys.stdin.readline()
        for n in range(200):
            handle([f"{n} {i} " * 30 for i in range(50)] * 3)
            handle([f"{n} {i} " * 30 for i in range(50)] * 3)
            time.sleep(0.005)
    """
    flags = ["--watch", "__main__.handle", "--backlog", "1MB"]
    process = home.start(home.script(source), flags=flags)
    eventually(lambda: home.ask("ps"))
    home.cli("stop")
    assert process.communicate("\n") == ("", "")
    home.ask("ps")
    eventually(lambda: not home.uplinks())
    answer = home.cli("snapshots", "app", "--limit", 1000, "--json")
    assert 0 < len(answer.stdout.splitlines()) < 400
    assert "batch" in answer.stderr
    [row] = home.ask("ps")
    assert row["dropped"] > 0
    assert row["state"] == "ended"
