"""What a live watch captures, and when."""

import pytest

SOURCE = """
    import time
    LIMIT = 5
    def handle(order, pause=0):
        order["seen"] = True
        total = order["qty"] * 10
        time.sleep(pause)
        if total < 0: raise ValueError("negative")
        return total
    def attempt(qty, pause=0):
        try: handle({"qty": qty}, pause)
        except ValueError: pass
"""


@pytest.mark.parametrize(
    ("when", "quantities"),
    [
        ("order['qty'] > LIMIT", [7]),
        ("@duration > 150ms", [2]),
        ("@exception", [-1]),
        ("@return == 10 or order['qty'] == 7", [1, 7]),
        ("total == 20", [2]),
        ("missing(order['seen']) and @return > 10", [2, 7]),
    ],
)
def test_a_condition_chooses_calls_and_they_keep_their_entry_values(home, when, quantities):
    console = home.console(SOURCE)
    probe = home.arm("watch", "__main__.handle", "--when", when)
    console.run("attempt(1), attempt(2, 0.2), attempt(-1), attempt(7)")
    home.probe(probe, examined=4, hits=len(quantities), condition_false=4 - len(quantities))
    rows = home.hits(len(quantities))
    assert [row["values"]["order['qty']"] for row in rows] == quantities
    for row in rows:
        assert "order['seen']" not in row["values"]
        assert row["exit_values"]["order['seen']"] is True
        assert row["stack"][0]["function"] == "__main__.attempt"


def test_lines_show_what_each_changed(home):
    source = """
        def total(prices):
            best = 0
            for price in prices:
                best = max(best, price)
            del price
            return best
    """
    console = home.console(source)
    home.arm("watch", "__main__.total", "--lines")
    console.run("total([5, 3])")
    [row] = home.hits(1)
    assert [(step["line"], step["values"], step["removed"]) for step in row["lines"]] == [
        (3, {"best": 0}, []),
        (4, {"price": 5}, []),
        (5, {"best": 5}, []),
        (4, {"price": 3}, []),
        (5, {}, []),
        (4, {}, []),
        (6, {}, ["price"]),
        (7, {}, []),
    ]


def test_a_named_path_reaches_past_the_depth(home):
    console = home.console("def take(tree): pass", flags=["--depth", "1"])
    home.arm("watch", "__main__.take", "--capture", "tree[*]['a']['b']")
    console.run("take([{'a': {'b': 1}}, {'a': {'b': 2}}])")
    assert home.hits(1)[0]["values"]["tree[1]['a']['b']"] == 2


def test_no_probe_is_an_oracle_for_a_secret(home):
    console = home.console("def login(password, text, alias): pass")
    assert (
        "secret"
        in home.cli("watch", "app", "__main__.login", "--when", "password == 'x'", code=1).stderr
    )
    conditions = ["'4111' in text", "'9999' in text", "alias == 'open sesame'", "alias == 'wrong'"]
    probes = [home.arm("watch", "__main__.login", "--when", when) for when in conditions]
    captured = home.arm("watch", "__main__.login", "--capture", "password")
    console.run("login('open sesame', 'card 4111111111111111', 'open sesame')")
    for probe in probes:
        home.probe(probe, examined=1, condition_unknown=1, hits=0)
    home.probe(captured, hits=1)
    assert "sesame" not in str(home.hits(1))
    for where in ("password == 'open sesame'", "password != 'open sesame'"):
        assert home.ask("snapshots", "app", "--where", where) == []


def test_tags_are_on_snapshots_and_in_conditions(home):
    console = home.console("import frametap\ndef work(n): pass")
    home.arm("watch", "__main__.work", "--when", "@request.tags['tenant'] == 'acme'")
    console.run("with frametap.tag(tenant='other'): work(1)")
    console.run("with frametap.tag(tenant='acme'): work(2)")
    assert home.hits(1)[0]["values"] == {"n": 2, "@return": None, "@request.tags['tenant']": "acme"}


def test_another_thread_rebinds_a_closures_variable(home):
    source = """
        import threading
        def main():
            shared, done = [], False
            def rebind():
                nonlocal shared
                while not done: shared = [str(n) * 9 for n in range(20)]
            def read(): return len(shared)
            (thread := threading.Thread(target=rebind)).start()
            for _ in range(20_000): read()
            done = True
            thread.join()
        main()
    """
    flags = ["--watch", "*.read", "--watch-rate", "5000", "--probe-budget", "100%"]
    home.run(home.script(source), flags=flags)
    rows = home.ask("snapshots", "app", "--limit", 5000, code=None)
    assert rows
    for row in rows:
        assert row["values"].get("shared[19]", "19" * 9) == "19" * 9
        assert "shared[19]" in row["values"] or row["values"]["shared"] == []
