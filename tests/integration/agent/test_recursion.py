"""A recursion that works without the agent works with it."""

import subprocess
import sys

import pytest

from harness import PROGRAMS

PROGRAM = PROGRAMS / "recursion.py"


def deepest_without_agent(depth, stack_kb):
    """Before 3.11 every call takes C stack, so the plain interpreter has a limit of its own."""
    if sys.version_info >= (3, 11):
        return depth
    low, high = 1, depth
    while high - low > high // 200 + 1:
        middle = (low + high) // 2
        plain = subprocess.run(
            [sys.executable, PROGRAM, str(middle), stack_kb], capture_output=True
        )
        low, high = (middle, high) if plain.returncode == 0 else (low, middle)
    return int(low * 0.95)


@pytest.mark.parametrize(("depth", "stack_kb"), [(50_000, "0"), (900, "256"), (200_000, "256")])
@pytest.mark.parametrize(
    "flags", [["--calls", "all"], ["--calls", "off", "--watch", "__main__.afterwards"]]
)
def test_deep_recursion(home, depth, stack_kb, flags):
    depth = deepest_without_agent(depth, stack_kb)
    assert int(home.run(PROGRAM, depth, stack_kb, flags=flags)) == depth
    if "off" in flags:
        assert len(home.ask("snapshots", "app")) == 10
        return
    top = home.top()
    assert top["afterwards"]["calls"] == 10
    if sys.version_info >= (3, 12):
        assert top["descend"]["calls"] == depth + 1
        assert home.dropped() == 0
    else:
        assert top["descend"]["calls"] <= depth
        assert "too deep" in home.cli("top", "app", "--json").stderr


def test_the_default_recursion_limit_is_within_the_guard(home):
    home.run(PROGRAM, 990, 0)
    assert home.calls("descend") == 991
    assert home.dropped() == 0
