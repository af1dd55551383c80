"""Stored snapshots are counted, paged through and compared."""

import json
import re

import pytest

pytestmark = pytest.mark.once

SOURCE = """
    def work(n, order, password):
        total = sum(order["sizes"])
        if n == 9: raise ValueError("no")
        return total
    for n in range(10):
        order = {"sizes": [n % 2, 7, 7], "note": f"<b>{n % 3}\\x1b"}
        if n < 4: order["gift"] = n > 0
        try: work(n, order, f"secret-{n}")
        except ValueError: pass
"""


@pytest.fixture
def home(home):
    home.run(home.script(SOURCE), flags=["--watch", "__main__.work"])
    return home


def groups(home, path, *arguments):
    rows = home.ask("snapshots", "app", "--group-by", path, *arguments)
    return [(row["value"] if row["kind"] == "value" else row["kind"], row["count"]) for row in rows]


def test_groups(home):
    assert groups(home, "order['gift']") == [("missing", 6), (True, 3), (False, 1)]
    assert groups(home, "order['sizes'][*]") == [(7, 10), (0, 5), (1, 5)]
    assert groups(home, "len(order)", "--where", "n > 1") == [(2, 6), (3, 2)]
    assert groups(home, "type(@exception)") == [("missing", 9), ("ValueError", 1)]
    assert groups(home, "password") == groups(home, "len(password)") == [("unknown", 10)]
    assert groups(home, "n", "--limit", 4, "--page", 8) == [(8, 1), (9, 1)]
    text = home.cli("snapshots", "app", "--group-by", "order['note']").stdout
    assert re.search(r"4 +40(\.0)?% +1 .*'<b>0\\x1b'", text), text
    assert "did you mean order" in home.cli("snapshots", "app", "--group-by", "ordr").stdout
    assert "column" in home.cli("snapshots", "app", "--group-by", "order[", code=2).stderr


def test_pages_hold_each_snapshot_once(home):
    seen, page = [], []
    while True:
        done = home.cli("snapshots", "app", "--json", "--limit", 3, "--where", "n != 5", *page)
        seen += [json.loads(line)["values"]["n"] for line in done.stdout.splitlines()]
        if not (more := re.search(r"--page (\S+)", done.stderr)):
            break
        page = ["--page", more[1]]
    assert seen == [9, 8, 7, 6, 4, 3, 2, 1, 0]
    assert "page" in home.cli("snapshots", "app", "--page", "x", code=2).stderr


def test_diff(home):
    ids = [row["id"] for row in home.hits(10)]
    rows = home.ask("diff", ids[0], ids[9])
    assert [
        (r["part"], r["path"], r.get("left"), r.get("right")) for r in rows if not r["undecided"]
    ] == [
        ("locals", "n", 0, 9),
        ("locals", "order['sizes'][0]", 0, 1),
        ("locals", "order['gift']", False, None),
        ("result", "@return", 14, None),
        ("result", "@exception", None, rows[-2]["right"]),
        ("exit_locals", "total", 14, 15),
    ]
    assert [row["path"] for row in rows if row["undecided"]] == ["password"]
    text = home.cli("diff", ids[0], ids[9]).stdout
    assert "order['gift']\n  - False\n  + <missing>\n" in text
    assert "No value differs" in home.cli("diff", ids[0], ids[0]).stdout
    assert "no snapshot" in home.cli("diff", ids[0], "nothing", code=1).stderr
