"""frametap.client, against real services and collectors. The command line is its oracle."""

import datetime
import io
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import warnings

import pytest

from harness import ROOT, eventually

SOURCE = """
    import ctypes

    def price(order):
        total = order["qty"] * 3
        return total // order["weight"]

    def serve(count):
        for n in range(count):
            try:
                price({"qty": n, "weight": n % 5, "password": "hunter2"})
            except ZeroDivisionError:
                pass
"""
PRICE = "__main__.price"


@pytest.fixture
def api(home, monkeypatch):
    """The module, in the environment that the home's commands have."""
    import frametap.client

    for name in [name for name in os.environ if name.startswith("FRAMETAP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FRAMETAP_HOME", str(home.path))
    monkeypatch.chdir(home.folder)
    with warnings.catch_warnings():
        warnings.simplefilter("error", frametap.client.PartialAnswerWarning)
        yield frametap.client


@pytest.fixture
def client(api):
    with api.Client() as client:
        yield client


@pytest.fixture
def service(home):
    return home.console(SOURCE, flags=("--calls", "all", "--errors", "all", "--label", "v=1"))


@pytest.fixture
def requests(client, monkeypatch):
    """The types of those that the client has sent."""
    sent, start = set(), client._connection._start

    def spy(request, timeout):
        sent.add(request.DESCRIPTOR.name)
        return start(request, timeout)

    monkeypatch.setattr(client._connection, "_start", spy)
    return sent


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def includes(row, printed):
    """Whether a row has all that the command printed, and nothing else but empty fields."""
    if isinstance(row, list):
        return len(row) == len(printed) and all(map(includes, row, printed))
    if not isinstance(row, dict):
        return row == printed
    others = without(row, *printed).values()
    return not any(others) and all(includes(row[name], printed[name]) for name in printed)


def test_a_service_never_imports_grpc_or_protobuf(home):
    code = """if True:
        import sys
        from frametap import *
        print([name for name in sys.modules if name.startswith(("grpc", "google.protobuf"))])
    """
    assert home.run("-c", code) == "[]\n"


@pytest.mark.parametrize("missing", ["grpc", "google.protobuf"])
def test_a_missing_extra_is_named(missing):
    code = f"import sys; sys.modules[{missing!r}] = None; import frametap.client"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert errors.endswith("pip install 'frametap[client]'\n")


@pytest.mark.once
def test_every_rpc_has_a_method_that_answers_as_the_command_does(home, client, service, requests):
    import pandas

    # Probes.
    with client.watch("app", PRICE, hits=50, lines=True) as hits:
        service.run("serve(50)")
        watched = list(hits)
    assert [hit["values"]["order['qty']"] for hit in watched] == list(range(50))
    assert hits.quality.exact and hits.probe["state"] == "spent"
    assert "hunter2" not in repr(watched) and "order['password']" in watched[0]["redacted"]
    left = client.trace("app", "__main__.serve", over="1ns", background=True)
    left.close()
    service.run("serve(5)")
    with client.follow(left.probe["id"]) as followed:
        traced = next(followed)
    assert [(row["function"], row["calls"]) for row in traced["trace"]][1:] == [(PRICE, 5)]
    assert [probe["state"] for probe in client.probes("app")] == ["spent", "armed"]
    assert client.remove_probe(left.probe["id"])["state"] == "removed"

    # Recordings.
    recorded = []
    recorder = threading.Thread(target=lambda: recorded.extend(client.record("app", 0.5)))
    recorder.start()
    while recorder.is_alive():
        service.run("serve(5)")
        recorder.join(0.05)
    assert [process["state"] for process in recorded] == ["finished"]
    spans = [s for s in client.timeline("app", recorded[0]["recording"]) if s["function"] == PRICE]
    assert spans and ["raised"] in [span["marks"] for span in spans]

    print("ctypes.string_at(0)", file=service.process.stdin, flush=True)
    home.finish(service.process, code=-signal.SIGSEGV, stderr=None)

    # Queries, of data that changes no more.
    assert client.ps() == home.ask("ps")
    assert client.top("app", sort="calls") == home.ask("top", "app", "--sort", "calls")
    compared = client.top("app", baseline={"labels": {"v": "1"}}, labels={"v": "1"})
    assert compared == home.ask("top", "app", "--baseline", "v=1", "--label", "v=1")
    assert client.flame("app", own=True) == home.ask("flame", "app", "--own")
    [history] = home.ask("function", "app", PRICE)
    assert without(client.function("app", PRICE), "steps") == without(history, "steps")
    assert client.errors("app") == home.ask("errors", "app") != []
    assert includes(list(client.crashes("app")), home.ask("crashes", "app"))
    stored = list(client.snapshots("app"))
    assert stored == [traced, *watched[::-1]] and includes(stored, home.ask("snapshots", "app"))
    one, other = watched[0]["id"], watched[1]["id"]
    assert client.show(one, "order['qty']")["values"] == {"order['qty']": 0}
    assert client.diff(one, other) == home.ask("diff", one, other)
    path = "order['weight']"
    groups = client.groups("app", PRICE, by=path)
    assert groups == home.ask("snapshots", "app", PRICE, "--group-by", path)
    why = client.explain("app", PRICE, failed=True, probe_for=None)
    printed = home.ask("explain", "app", PRICE, "--failed", "--for", "0s")
    assert (why.verdict, why[0]["path"]) == ("found", path)
    assert why == [without(row, "evidence") for row in printed]
    folded = io.BytesIO()
    assert client.export("app", folded, format="folded").exact
    exported = home.cli("export", "app", "--format=folded", "--output=-").stdout
    assert folded.getvalue().decode() == exported

    table = pandas.DataFrame(client.top("app")).set_index("function")
    assert table.loc[PRICE, "errors"] * 5 == table.loc[PRICE, "calls"]
    assert pandas.json_normalize(watched)["values.order['qty']"].sum() == sum(range(50))

    # The collector itself.
    assert (client.pause("app"), client.resume("app")) == (0, 0)
    assert client.audit() == home.ask("audit")
    assert client.backup("copy") == (home.folder / "copy").stat().st_size
    assert (home.folder / "copy").stat().st_mode & 0o777 == 0o600
    assert sqlite3.connect("copy").execute("pragma integrity_check").fetchall() == [("ok",)]
    assert "admin" in client.status().roles
    assert re.fullmatch(r"http://[\w.]+:\d+/#token=\S+", client.dashboard())
    assert client.start_session()
    client.end_session()
    assert "frametap_batches_stored_total" in client.metrics()

    declared = {
        name
        for proto in (ROOT / "proto/frametap/v1").glob("*.proto")
        for name in re.findall(r"^ *rpc (\w+)", proto.read_text(), re.MULTILINE)
    }
    assert {f"{name}Request" for name in declared - {"Connect"}} == requests


@pytest.mark.once
def test_closing_a_stream_ends_its_probe(home, client, service):
    client.watch("app", PRICE).close()
    with client.watch("app", PRICE) as hits:
        service.run("serve(3)")
        assert next(hits)["values"]["order['qty']"] == 0
    assert (list(hits), hits.quality) == ([], None)

    waiting = client.watch("app", PRICE)
    reader = threading.Thread(target=list, args=[waiting])
    reader.start()
    waiting.close()
    reader.join()
    assert [probe["state"] for probe in client.probes()] == ["removed"] * 3


@pytest.mark.once
def test_a_restart_of_the_collector_loses_and_repeats_no_hit(home, client, service):
    with client.watch("app", PRICE, hits=6) as hits:
        service.run("serve(3)")
        first = [next(hits) for _ in range(3)]
        [collector] = home.collectors()
        os.kill(collector, signal.SIGKILL)
        service.run("serve(3)")
        assert [hit["values"]["order['qty']"] for hit in [*first, *hits]] == [0, 1, 2] * 2
    home.finish(service.process)
    home.cli("stop")
    assert len(client.ps("app")) == 1


@pytest.mark.once
def test_pages_limits_and_gaps_show(home, api, client, service, monkeypatch):
    with client.watch("app", PRICE, hits=20) as hits:
        service.run("serve(20)")
        assert len(list(hits)) == 20
    for _ in range(2):
        client.remove_probe(client.watch("app", PRICE, background=True).probe["id"])

    groups, entries = client.groups("app", by="order['qty']"), client.audit()
    monkeypatch.setattr("frametap.client._values.GROUPS_A_PAGE", 3)
    monkeypatch.setattr("frametap.client._client.ENTRIES_A_PAGE", 2)
    assert (len(groups), len(entries)) == (20, 5)
    assert (client.groups("app", by="order['qty']"), client.audit()) == (groups, entries)

    some = client.snapshots("app", limit=4)
    assert len(list(some)) == 4 and some.quality.truncated
    for answer, length in [
        (client.groups("app", by="order['qty']", limit=7), 7),
        (client.audit(limit=3), 3),
        (eventually(lambda: client.top("app", limit=1)), 1),
    ]:
        assert (len(answer), answer.quality.exact) == (length, False)
        assert "truncated" in repr(answer)

    with pytest.warns(api.PartialAnswerWarning, match="no snapshot|did you mean") as caught:
        assert list(client.snapshots("app", where="ordr == 1")) == []
    assert caught[0].filename == __file__
    with pytest.warns(api.PartialAnswerWarning, match="too little data"):
        assert client.explain("app", PRICE, over="1h", probe_for=0).verdict == "too_little_data"
    with client.watch("app", PRICE, rate=1, ttl="2s") as hits:
        service.run("serve(100)")
        with pytest.warns(api.PartialAnswerWarning, match="over the probe's rate"):
            assert len(list(hits)) < 100
    assert not hits.quality.exact


@pytest.mark.once
def test_an_estimate_says_so(home, client):
    home.run("-c", "def f(): pass\nfor _ in range(5_000_000): f()", flags=("--calls", "auto"))
    top = client.top("app")
    assert top == home.ask("top", "app") and all(row["estimated"] for row in top)
    assert top.quality.estimated and 0 < top.quality.recorded_share < 1


@pytest.mark.once
def test_times_durations_and_mistakes(home, api, client, service):
    [process] = client.ps()
    start = process["start_unix_ns"]
    moment = datetime.datetime.fromtimestamp(start // 10**9)
    before = [moment, moment.astimezone(datetime.timezone.utc), moment.date(), str(moment)]
    before += [start, start // 10**9 - 0.5, datetime.timedelta(minutes=30), "30m"]
    for bound in before:
        assert len(client.ps(since=bound)) == 1, bound
        assert client.ps(until=bound) == [], bound
    assert len(client.ps(until="now")) == len(client.ps(until=time.time())) == 1
    for ttl in ("90s", "1.5 min", 90, 90.0, datetime.timedelta(seconds=90)):
        with client.watch("app", PRICE, ttl=ttl) as hits:
            assert hits.probe["expiry_unix_ns"] - hits.probe["start_unix_ns"] == 90 * 10**9

    for mistake in [
        {"since": 600},
        {"since": "soon"},
        {"until": True},
        {"limit": 0},
        {"sort": "x"},
    ]:
        with pytest.raises(ValueError, match=next(iter(mistake))):
            client.top("app", **mistake)
    for ttl in ("5", -1, 0, float("nan"), "2027-01-02"):
        with pytest.raises(api.InvalidArgument, match="is not a duration"):
            client.watch("app", PRICE, ttl=ttl)
    with pytest.raises(TypeError, match="sinse"):
        client.top("app", sinse="1m")
    with pytest.raises(api.NotFound, match="did you mean app"):
        client.top("apq")
    with pytest.raises(api.NotFound, match="frametap record"):
        client.export("app", "trace")
    assert not [
        path for path in home.folder.iterdir() if "trace" in path.name or ".fr" in path.name
    ]
    with pytest.raises(api.Unavailable, match="frametap doctor"):
        api.Client(f"unix:{home.folder}/nothing").ps()
    client.close()
    with pytest.raises(api.Error, match="closed"):
        client.ps()


@pytest.mark.once
def test_a_home_may_have_any_name(home, api, monkeypatch):
    home.path = home.folder / ("long ?#% " * 20)
    home.environment["FRAMETAP_HOME"] = str(home.path)
    monkeypatch.setenv("FRAMETAP_HOME", str(home.path))
    with api.Client() as client:
        assert client.ps() == [] and len(home.collectors()) == 1
