"""The shop's incidents, found in the running service; and its secrets, found nowhere."""

import json
import sqlite3
import subprocess
import sys

import pytest

from harness import SHOP, eventually

CARD, TOKEN = "4111111111111111", "fake-token-123"


def serve(home, *server, flags=()):
    process, port = home.serve(*server, flags=flags)
    load = home.popen(
        sys.executable, "load.py", "--port", port, "--seconds", 100, "--rate", 400, cwd=SHOP
    )
    eventually(lambda: home.calls("pricing.checkout"))
    return process, load


@pytest.mark.parametrize(
    "server", [("-w", 2, "--preload"), ("aio_app.py",)], ids=["gunicorn", "aiohttp"]
)
def test_three_incidents(home, server):
    serve(home, *server)
    [slow] = home.ask(
        "trace",
        "app",
        "pricing.checkout",
        "--over",
        "10ms",
        "--when",
        "len(order.tenant) > 7",
        "--hits",
        1,
    )
    assert slow["values"]["order.tenant"] == "umbrella"
    assert (
        max(slow["trace"], key=lambda node: node["self_ns"])["function"] == "pricing.active_rules"
    )
    assert (slow["values"]["@request.method"], slow["values"]["@request.route"]) == (
        "POST",
        "/checkout",
    )
    assert slow["values"]["@request.request_id"] == slow["values"]["order.id"].replace("o", "r")

    when = 'coupon.kind == "tiered" and subtotal >= 20000'
    [wrong] = home.ask("watch", "app", "pricing.discount", "--when", when, "--lines", "--hits", 1)
    assert [step["values"]["pct"] for step in wrong["lines"] if "pct" in step["values"]] == [
        0,
        10,
        15,
        5,
    ]

    [error] = eventually(lambda: home.ask("errors", "app"), seconds=60)
    assert (error["type"], error["function"]) == ("KeyError", "pricing.item_weight")
    assert error["caught_in"][0]["function"] in ("app.checkout", "__main__.checkout")
    assert error["values"]["item['dims']['box']"] == "S"


def stored_bytes(home):
    """The home's files, and every blob of its store, decompressed."""
    import zstandard

    everything = [path.read_bytes() for path in home.path.iterdir() if path.is_file()]
    store = sqlite3.connect(home.path / "store.sqlite")
    for [table] in store.execute("select name from sqlite_master where type = 'table'").fetchall():
        for cell in (cell for row in store.execute(f"select * from {table}") for cell in row):
            if isinstance(cell, bytes) and (start := cell.find(zstandard.FRAME_HEADER)) >= 0:
                everything.append(zstandard.decompress(cell[start:]))
    store.close()
    return b"".join(everything)


@pytest.mark.once
def test_the_card_and_the_token_leave_the_process_nowhere(home):
    targets = ["pricing.checkout", "flask.app.Flask.wsgi_app", "json.loads", "gunicorn.http.*"]
    flags = [
        "--probe-budget",
        "50%",
        "--errors",
        "all",
        *(f"--watch={target}" for target in targets),
    ]
    process, load = serve(home, "-w", 1, flags=flags)
    home.ask("watch", "app", "gunicorn.http.message.Request.parse*", "--lines", "--hits", 10)
    eventually(lambda: home.ask("errors", "app"))
    load.terminate()

    [uplink] = home.uplinks()
    shared = b""
    for line in subprocess.check_output(["ls", "-l", f"/proc/{uplink}/fd"], text=True).splitlines():
        if "memfd:frametap" in line:
            with open(f"/proc/{uplink}/fd/{line.split(' -> ')[0].split()[-1]}", "rb") as memory:
                shared += memory.read(40 << 20)
    process.terminate()
    home.finish(process, stderr=None)
    rows = home.ask("snapshots", "app") + home.ask("snapshots", "app", "--errors")
    assert {"json.loads", "flask.app.Flask.wsgi_app"} < {row["function"] for row in rows}
    home.cli("stop")
    for place in (shared, stored_bytes(home), json.dumps(rows).encode()):
        assert [text for text in (CARD, TOKEN) if text.encode() in place] == []
        assert all(text in place for text in (b"@example.test", b"SKU-0", b"application/json"))
