"""`attach` and a shared collector."""

import pytest

from harness import PROGRAMS, eventually, tell

pytestmark = pytest.mark.once


def test_attach_says_when_its_data_would_not_arrive(home, shared):
    shared.set_up()
    engineer, service = (shared.folder / name / "frametap.toml" for name in ("engineer", "service"))
    ticker = home.start(PROGRAMS / "ticker.py", flags=None)
    tell(ticker, 0)
    attach = ["attach", ticker.pid, "--service", "app", "--config"]

    assert "'engineer' may not send data" in home.cli(*attach, engineer, code=1).stderr
    unknown = home.script("sk-frametap-" + "0" * 48, "unknown.token")
    assert "token" in home.cli(*attach, service, "--token-file", unknown, code=1).stderr
    assert not home.uplinks()

    assert home.cli(*attach, service).stderr == ""
    eventually(lambda: home.ask("ps", "--config", engineer))
    home.cli("detach", ticker.pid)

    shared.process.terminate()
    shared.process.wait()
    assert "Data will wait until the collector answers" in home.cli(*attach, service).stderr
