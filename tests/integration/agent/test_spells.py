"""`--calls auto` records everything while that is cheap, and estimates when it is not."""

import pytest

from harness import PROGRAMS, eventually, tell

BUSY = """
    import time
    def common(): pass
    def rare(): pass
    def long():
        for _ in range(20_000):
            rare()
            for _ in range(9): common()
    durations = []
    for _ in range(200):
        start = time.monotonic_ns()
        long()
        durations.append(time.monotonic_ns() - start)
    print(min(durations), sum(durations))
"""


def test_a_light_load_is_exact(home):
    ticker = home.start(PROGRAMS / "ticker.py", flags=[])
    for calls in (1000, 2000):
        assert tell(ticker, 1000) == calls
        eventually(lambda: home.calls("tick") == calls)
    assert not home.top()["tick"]["estimated"]
    assert home.ask("ps")[0]["recorded_share"] == 1


def test_a_heavy_load_is_estimated(home):
    shortest, total = map(int, home.run(home.script(BUSY), flags=["--budget", "4%"]).split())
    top = home.top()
    common, rare, long = top["common"], top["rare"], top["long"]
    assert common["estimated"]
    assert common["recorded_calls"] < 36_000_000 * 0.8
    assert common["calls"] / rare["calls"] == pytest.approx(9, rel=0.01)
    # Loose, since other tests take the CPU away at random. The benchmark gives the real error.
    assert 4_000_000 / 3 < rare["calls"] < 4_000_000 * 3
    assert long["total_ns"] > total / 2
    assert long["p50_ns"] > shortest * 0.9 or long["p50_lower_bound"]
    assert home.dropped() == 0


def test_between_spells_no_hook_is_installed(home):
    source = """
        import sys
        from hooks import hooked
        def spin(): pass
        for wanted in [False, True, False] if sys.argv[1] == "auto" else [False]:
            while hooked(spin) != wanted:
                for _ in range(1000): spin()
    """
    for mode in ("auto", "off"):
        home.run(home.script(source), mode, flags=["--calls", mode, "--errors", "off"])
