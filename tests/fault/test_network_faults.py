"""The way to the collector is cut or slow; the service goes on, and everything arrives once."""

import contextlib
import random

import pytest
from faults import ROUNDS, Ledger, Proxy, assert_nothing_lost

from harness import eventually

pytestmark = pytest.mark.once


@pytest.fixture
def proxy(home):
    home.ask("ps")
    with contextlib.closing(Proxy(home)) as proxy:
        yield proxy


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_cuts(home, proxy, seed):
    choices = random.Random(seed)
    ledger = Ledger(home, "--collector", proxy.address)
    for fault in choices.sample(["losing_replies", "refusing"] * 2, 4):
        # With its replies lost, the collector has stored what the uplink then sends again.
        setattr(proxy, fault, True)
        ledger.advance(choices.randrange(20, 150))
        connections = proxy.connections
        proxy.cut()
        eventually(lambda: proxy.connections > connections)
        setattr(proxy, fault, False)
        if fault == "losing_replies":
            proxy.cut()
        ledger.advance(choices.randrange(20, 150))
    assert_nothing_lost(home, ledger)


def test_a_slow_collector(home, proxy):
    proxy.seconds_per_kb = 0.05
    ledger = Ledger(home, "--collector", proxy.address, note_lines=5)
    eventually(lambda: home.ask("ps"))
    ledger.advance(500)
    assert len(home.ask("snapshots", "app", "--limit", 1000)) < ledger.made() / 2
    proxy.seconds_per_kb = 0
    assert_nothing_lost(home, ledger)
