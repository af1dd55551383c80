"""`--calls auto` records everything while that is cheap, and estimates when it is not."""

import pytest
from harness import PROGRAMS, eventually, tell

MS = 1_000_000
BUSY = """
    import random, time
    def common(): return sum(range(20))
    def rare(): return sum(range(20))
    def long():
        end = time.monotonic() + 0.05
        while time.monotonic() < end:
            rare()
            for _ in range(9): common()
            global rounds
            rounds += 1
    rounds = 0
    for _ in range(100): long()
    print(rounds)
"""


def test_a_light_load_is_exact(home):
    ticker = home.start(PROGRAMS / "ticker.py", flags=[])
    for calls in (1000, 2000):
        assert tell(ticker, 1000) == calls
        eventually(lambda: home.calls("tick") == calls)
    assert not home.top()["tick"]["estimated"]
    assert home.ask("ps")[0]["recorded_share"] == 1


def test_a_heavy_load_is_estimated(home):
    rounds = int(home.run(home.script(BUSY), flags=["--budget", "10%"]))
    top = home.top()
    common, rare = top["common"], top["rare"]
    assert common["estimated"]
    assert common["recorded_calls"] < 9 * rounds * 0.9
    assert common["calls"] / rare["calls"] == pytest.approx(9, rel=0.01)
    # Loose, since other tests take the CPU away at random. The benchmark gives the real error.
    assert rounds / 2 < rare["calls"] < rounds * 2
    assert top["long"]["total_ns"] > 4000 * MS
    assert top["long"]["p50_ns"] > 45 * MS or top["long"]["p50_lower_bound"]
    assert home.dropped() == 0


def test_between_spells_no_hook_is_installed(home):
    source = """
        import ctypes, sys
        api = ctypes.pythonapi
        api.PyInterpreterState_Main.restype = ctypes.c_void_p
        api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
        default = ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p).value
        def hooked():
            main = ctypes.c_void_p(api.PyInterpreterState_Main())
            monitored = sys.version_info >= (3, 12) and sys.monitoring._all_events()
            return api._PyInterpreterState_GetEvalFrameFunc(main) != default or bool(monitored)
        def spin(): pass
        for wanted in [False, True, False] if sys.argv[1] == "auto" else [False]:
            while hooked() != wanted:
                for _ in range(1000): spin()
    """
    for mode in ("auto", "off"):
        home.run(home.script(source), mode, flags=["--calls", mode, "--errors", "off"])
