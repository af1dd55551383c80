"""`probe_allow` and `probe_deny`."""

import pytest

from harness import eventually

MODULES = {
    "vault": """
        def unlock(pin):
            def check(digits):
                return digits
            return check(pin)

        def fail(pin, then):
            then()
    """,
    "till": """
        from vault import unlock

        def total(amount):
            return amount

        def refund(amount):
            raise ValueError(amount)
    """,
}
SOURCE = """
import till, vault

def attempt(action):
    try:
        action()
    except ValueError:
        pass

def work():
    vault.unlock(987654321)
    till.total(2)
"""


def test_denied_code_is_captured_by_no_route(home):
    flags = ["--errors", "all", "--probe-deny", "vault", "--watch", "vault.unlock"]
    console = home.console(SOURCE, flags=flags, **MODULES)
    for target in ["vault.unlock", "vault.*", "vault.unlock.check", "till.unlock", "vault.py:4"]:
        assert "probe_deny has vault" in home.cli("watch", "app", target, code=1).stderr
    [own] = home.ask("probes", "app")
    assert own["state"] == "refused"

    probe = home.arm("watch", "??*l*.*o*")
    console.run("work()")
    eventually(lambda: "partly refused" in home.probe(probe)["reason"])
    console.run("attempt(lambda: vault.fail(987654321, lambda: till.refund(1)))")
    console.run("attempt(lambda: vault.fail(987654321, lambda: int('x')))")
    home.finish(console.process)
    rows = home.ask("snapshots", "app") + home.ask("snapshots", "app", "--errors")
    assert {"till.total", "till.refund"} <= {row["function"] for row in rows}
    assert not [row for row in rows if row["function"].startswith("vault.")]
    [error] = home.ask("show", next(row["id"] for row in rows if row["function"] == "till.refund"))
    assert "vault.fail" in str(error)
    assert "987654321" not in str(error)


@pytest.mark.once
def test_only_allowed_code_is_probed(home):
    flags = ["--probe-allow", "till", "--probe-deny", "till.refund"]
    console = home.console(SOURCE, flags=flags, **MODULES)
    for target in ["vault.unlock", "vault.*", "till.unlock"]:
        assert "probe_allow does not cover" in home.cli("watch", "app", target, code=1).stderr
    assert "partly refused" in home.cli("watch", "app", "till.*", "--background").stderr
    console.run("work()")
    assert home.hits(1)[0]["function"] == "till.total"
