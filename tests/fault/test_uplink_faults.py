"""The uplink dies or stalls; the service goes on, and the answer says what is missing."""

import os
import signal

from harness import PROGRAMS, eventually, tell


def test_a_dead_uplink_is_replaced(home):
    ticker = home.start(PROGRAMS / "ticker.py")
    tell(ticker, 100)
    eventually(lambda: home.calls("tick") == 100)
    [first] = home.uplinks()
    os.kill(first, signal.SIGKILL)
    eventually(lambda: set(home.uplinks()) - {first})
    tell(ticker, 50)
    home.finish(ticker)
    assert home.calls("tick") == 150
    assert "uplink" in home.cli("top", "app", "--json").stderr
    assert len(home.ask("ps")) == 1


def test_a_full_buffer_drops_and_counts(home):
    ticker = home.start(PROGRAMS / "ticker.py", flags=["--calls", "all", "--buffer", "1MB"])
    tell(ticker, 1)
    eventually(lambda: home.calls("tick") == 1)
    [uplink] = home.uplinks()
    os.kill(uplink, signal.SIGSTOP)
    tell(ticker, 200_000)
    os.kill(uplink, signal.SIGCONT)
    eventually(home.dropped)
    made = tell(ticker, 1000)
    assert home.uplinks() == [uplink]
    home.finish(ticker)

    top = home.top()
    missing = 2 * made - top["tick"]["calls"] - top["tock"]["calls"]
    # Reading the next line makes a few calls of its own.
    assert 300_000 < missing <= home.dropped() <= missing + 10
    assert home.callers("tock").keys() == {"tick"}
    assert "buffer" in home.cli("top", "app", "--json").stderr


def test_sigterm_to_the_group_loses_nothing_and_holds_up_no_restart(home):
    ticker = home.start(PROGRAMS / "ticker.py")
    eventually(lambda: home.ask("ps"))
    os.kill(*home.uplinks(), signal.SIGTERM)
    tell(ticker, 5)
    eventually(lambda: home.calls("tick") == 5)
    home.cli("stop")
    home.finish(ticker)
    assert not home.collectors()
