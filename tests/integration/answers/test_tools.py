"""What a newcomer runs first, and what other programs see."""

import json
import os
import subprocess
import sys

import pytest

from harness import FRAMETAP, PROGRAMS, ROOT, tell

pytestmark = pytest.mark.once


@pytest.mark.tools
def test_grpcurl_lists_and_calls_the_query_service(home):
    ticker = home.start(PROGRAMS / "ticker.py")
    tell(ticker, 7)
    home.finish(ticker)

    def grpcurl(*arguments):
        *flags, verb = arguments
        address = f"unix://{home.path}/collector.sock"
        return subprocess.check_output(["grpcurl", "-plaintext", *flags, address, verb], text=True)

    assert "frametap.v1.QueryService" in grpcurl("list").split()
    assert "SERVING" in grpcurl("grpc.health.v1.Health/Check")
    top = json.loads(
        grpcurl("-d", '{"selection": {"service": "app"}}', "frametap.v1.QueryService/Top")
    )
    assert {row["function"]["name"]: row.get("calls") for row in top["functions"]}[
        "__main__.tick"
    ] == "7"


def test_the_demo_finds_the_shops_faults():
    path = os.pathsep.join([os.path.dirname(FRAMETAP), os.environ["PATH"]])
    output = subprocess.check_output(
        [sys.executable, ROOT / "deploy/demo/demo.py"], env={**os.environ, "PATH": path}, text=True
    )
    for expected in ["order.items[0]['qty']", "KeyError", "pricing.active_rules", "pct = 15"]:
        assert expected in output
    assert "receipt.note_width" in output and "note = 'Happy birthday" in output
    assert "4111111111111111" not in output
