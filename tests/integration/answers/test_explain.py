"""`explain` names what sets some calls apart, and nothing else."""

import json
import sys

import pytest

from harness import FRAMETAP, PROGRAMS, SHOP, eventually

pytestmark = pytest.mark.once

EVERY_CALL = "--calls off --errors off --watch-rate 1000000 --probe-budget 100% --buffer 256MB"


def record(home, source, calls, *flags):
    """Runs `work(**arguments(n))` for each n, with every call captured."""
    loop = f"""
for n in range({calls}):
    try:
        work(**arguments(n))
    except ValueError:
        pass
"""
    script = home.script(source)
    script.write_text("import random, time\nrandom.seed(1)\n" + script.read_text() + loop)
    home.run(script, flags=[*EVERY_CALL.split(), "--watch", "__main__.work", *flags])


def explain(home, *arguments):
    done = home.cli("explain", "app", "__main__.work", *(arguments or ["--failed"]), "--json")
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def claims(findings):
    return [f"{finding['path']} {finding['claim']}" for finding in findings]


def test_the_shops_incidents(home):
    _, port = home.serve("-w", 2, "--preload")
    home.popen(sys.executable, "load.py", "--port", port, "--seconds", 100, "--rate", 600, cwd=SHOP)
    eventually(lambda: home.calls("pricing.checkout"))
    text = home.cli("explain", "app", "pricing.checkout", "--failed", "--for", "90s")
    assert text.stdout.startswith("1. order.items[*]['dims']['weight_g']\n   missing in ")
    assert "Probing pricing.checkout" in text.stderr
    assert "4111111111111111" not in text.stdout

    slow = home.ask("explain", "app", "pricing.checkout", "--over", "10ms", "--for", "90s")
    assert claims(slow)[0] == "order.tenant == 'umbrella'"
    assert all(probe["state"] != "armed" for probe in home.ask("probes", "app"))
    again = home.cli("explain", "app", "pricing.checkout", "--failed")
    assert "Probing" not in again.stderr


def test_generated_incidents(home):
    flags = [*EVERY_CALL.split(), "--watch", "incidents.case*"]
    output = home.run(PROGRAMS / "incidents.py", 0, 30, flags=flags)
    wrong = []
    for incident in map(json.loads, output.splitlines()):
        findings = home.ask("explain", "app", incident["function"], "--failed")
        if (findings[0]["path"] if findings else None) != incident["path"]:
            wrong.append((incident, claims(findings)))
    assert len(wrong) <= 3, wrong


def test_each_kind_of_claim_comes_with_a_condition_that_picks_the_same_calls(home):
    source = """
        import decimal, enum
        Tier = enum.Enum("Tier", "FREE PAID")
        def work(tier, price, tags, user, pair, status):
            if tier is Tier.PAID or price > 95 or len(tags) > 20 or user is None: raise ValueError
            if pair[1] == 0 or status != "ok": raise ValueError
        def arguments(n):
            rare = lambda: random.random() < 0.04
            return dict(
                tier=Tier.PAID if rare() else Tier.FREE,
                price=decimal.Decimal(random.randrange(10000)) / 100,
                tags=[1] * (random.randrange(21, 99) if rare() else random.randrange(21)),
                user=None if rare() else {"name": "x"},
                pair=(random.randrange(3), 0 if rare() else 1),
                status=f"error {random.random()}" if rare() else "ok",
            )
    """
    record(home, source, 2000)
    findings, _ = explain(home)
    assert sorted((finding["path"], finding["kind"]) for finding in findings) == [
        ("pair[1]", "value"),
        ("price", "threshold"),
        ("status", "value"),
        ("tags", "length"),
        ("tier", "value"),
        ("user", "type"),
    ], claims(findings)
    for finding in findings:
        where = ["--where", finding["condition"], "--group-by", "type(@exception)"]
        counts = {row["value"]: row["count"] for row in home.ask("snapshots", "app", *where)}
        assert counts == {"ValueError": finding["chosen"]["matching"]}, finding
        assert sum(row["chosen"] for row in finding["distribution"]) == finding["chosen"]["judged"]
        [example] = home.ask("show", finding["chosen"]["examples"][0])
        assert example["outcome"] == "raised"


def test_it_judges_by_entry_values_and_folds_what_says_the_same(home):
    source = """
        def work(order, country, noise):
            order["broken"] = order["currency"] == "JPY"
            if order["broken"]: raise ValueError
        def arguments(n):
            currency, country = random.choice([("JPY", "jp"), *[("EUR", "de"), ("EUR", "fr")] * 5])
            noise = {f"flag{random.randrange(4000)}": True for _ in range(40)}
            return dict(order={"currency": currency, "broken": False}, country=country, noise=noise)
    """
    record(home, source, 600)
    [finding], _ = explain(home)
    assert sorted(claims([finding]) + finding["same_as"]) == [
        "country == 'jp'",
        "order['currency'] == 'JPY'",
    ]
    [finding], _ = explain(home, "--where", "country == 'jp'")
    assert (finding["path"], finding["same_as"]) == ("order['currency']", [])


def test_a_burst_is_not_blamed_on_ids_or_times(home):
    source = """
        import datetime, uuid
        def work(request_id, sent, ticket, day, key, name):
            if 500 <= ticket and random.random() < 0.8: raise ValueError
        def arguments(n):
            day = datetime.date(2027, 1, 1 + n // 100)
            return dict(request_id=n, sent=time.time(), ticket=n, day=day,
                        key=uuid.uuid4(), name=f"r{n * 2}")
    """
    record(home, source, 600)
    findings, notes = explain(home)
    assert claims(findings) == []
    assert "Nothing separates" in notes
    assert "close together in time" in notes


def test_what_was_cut_or_redacted_is_never_missing(home):
    source = """
        def work(password, settings):
            if password == "hunter2": raise ValueError
        def arguments(n):
            bad = n % 10 == 0
            keys = ["a", "b", "c", "d"]
            settings = dict.fromkeys(keys[::-1] if bad else keys, 1)
            return dict(password="hunter2" if bad else "correct horse", settings=settings)
    """
    record(home, source, 300, "--max-items", "2")
    findings, notes = explain(home)
    assert claims(findings) == []
    assert "Cut or redacted" in notes
    assert "password" in notes


def test_too_little_data_and_mistakes(home):
    record(
        home, "def work(n):\n    if n == 3: raise ValueError\narguments = lambda n: {'n': n}", 50
    )
    findings, notes = explain(home)
    assert (findings, "Too little data to tell: 1 failed call and 49 others" in notes) == ([], True)
    assert "did you mean n" in explain(home, "--where", "nn > 1")[1]
    assert "--failed" in home.cli("explain", "app", "__main__.work", code=2).stderr
    assert "__main__.work" in home.cli("explain", "app", "__main__.wrok", "--failed", code=1).stderr


def test_snapshots_that_a_condition_chose_are_no_fair_sample(home):
    console = home.console("""
        import contextlib
        def work(region, n):
            if n % 7 == 0: raise ValueError
        def serve():
            for n in range(900):
                with contextlib.suppress(ValueError): work("eu" if n % 3 else "us", n)
    """)
    for when in ["@exception", "region == 'us' and not @exception"]:
        home.arm("watch", "__main__.work", "--when", when, "--hits", 50)
    console.run("serve()")
    home.hits(100)
    stored, notes = explain(home, "--failed", "--for", "0s")
    assert claims(stored) == ["region == 'eu'"]
    assert "taken under conditions" in notes

    command = home.popen(FRAMETAP, "explain", "app", "__main__.work", "--failed")
    assert "Probing" in command.stderr.readline()
    console.run("serve()")
    assert "Nothing separates" in command.communicate(timeout=60)[0]
