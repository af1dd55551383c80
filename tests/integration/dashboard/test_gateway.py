"""The HTTP port: who gets in, and how RPCs look as JSON."""

import json
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from gateway import CONTROL, DASHBOARD, QUERY, Gateway

from harness import FRAMETAP, eventually

pytestmark = pytest.mark.once

PROCESSES = QUERY + "ListProcesses"
APP = {"selection": {"service": "app"}}


def listening_addresses(pid):
    """Those of its TCP sockets, as the kernel writes them."""
    sockets = {path.readlink().name for path in Path(f"/proc/{pid}/fd").iterdir() if path.exists()}
    rows = [
        line.split()
        for name in ("tcp", "tcp6")
        if (table := Path(f"/proc/{pid}/net/{name}")).exists()
        for line in table.read_text().splitlines()
    ]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_the_local_collector_opens_one_loopback_port_once_asked(home):
    home.ask("ps")
    [pid] = home.collectors()
    assert listening_addresses(pid) == []
    first, second = (Gateway(home.cli("dashboard").stdout) for _ in range(2))
    assert listening_addresses(pid) == [f"0100007F:{first.port:04X}"]
    assert (first.port, first.token != second.token) == (second.port, True)
    assert f"has port {first.port}" in home.cli("dashboard", "--port", 1, code=1).stderr
    assert first.token not in (home.path / "collector.log").read_text()


def test_a_port_in_use_is_refused_even_if_its_owner_would_share_it(home):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        assert "no other program" in home.cli("dashboard", "--port", port, code=1).stderr
    assert Gateway(home.cli("dashboard", "--port", port).stdout).port == port


def test_no_data_comes_without_a_token(home, gateway):
    home.console("def f(): pass\n")
    assert gateway.call(PROCESSES)["processes"][0]["process"]["service"] == "app"
    wrong = (
        None,
        "",
        "Bearer ",
        "Bearer wrong",
        gateway.token,
        "Bearer \xe9",
        f"Bearer {gateway.token}x",
    )
    for authorization in wrong:
        answer = gateway.call(
            PROCESSES, status=401, Authorization=authorization, Cookie=f"token={gateway.token}"
        )
        assert list(answer) == ["error"]
    streamed = gateway.call(PROCESSES, Authorization="Bearer wrong", Accept="application/jsonl")
    assert streamed["error"]["status"] == "UNAUTHENTICATED"


def test_a_session_cannot_be_renewed_and_ends_on_request(gateway):
    assert gateway.call(DASHBOARD + "StartSession")["token"] == gateway.token
    assert gateway.call(DASHBOARD + "OpenDashboard")["token"] == gateway.token
    gateway.call(DASHBOARD + "EndSession")
    gateway.call(PROCESSES, status=401)


def test_other_sites_and_rebound_names_are_refused(gateway):
    port = gateway.port
    for host in (f"localhost:{port}", "LOCALHOST", "[::1]:9", "[::1]"):
        gateway.call(PROCESSES, Host=host)
    for host in (
        f"rebound.test:{port}",
        "localhost.rebound.test",
        "127.0.0.1.test",
        "localhost:x",
        "",
    ):
        gateway.call(PROCESSES, status=403, Host=host, Sec_Fetch_Site="same-origin")
        assert gateway.send("GET", "/", Host=host).status == 403

    gateway.call(PROCESSES, Origin=gateway.origin)
    for origin in ("http://other.test", f"http://127.0.0.1:{port + 1}", "null"):
        gateway.call(PROCESSES, status=403, Origin=origin)
    for site in ("cross-site", "same-site"):
        gateway.call(PROCESSES, status=403, Sec_Fetch_Site=site)
        assert gateway.send("GET", "/", Sec_Fetch_Site=site).status == 200
    for form in ("text/plain", "application/x-www-form-urlencoded", None):
        gateway.call(PROCESSES, status=415, Content_Type=form)
    preflight = gateway.send("OPTIONS", "/api/" + PROCESSES, Origin="http://other.test")
    assert (preflight.status, preflight.getheader("Access-Control-Allow-Origin")) == (403, None)
    assert gateway.send("GET", "/api/" + PROCESSES).status == 404


def test_pages_come_whole_with_a_strict_policy_and_no_cookie(gateway):
    for path in ("/", "/main.js", "/main.css", "/licenses.txt"):
        response = gateway.send(
            "GET", path, Authorization=None, Accept_Encoding="br", Range="bytes=0-,0-"
        )
        policy = response.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        assert "unsafe" not in policy and "frame-ancestors 'none'" in policy
        assert (response.status, response.getheader("X-Content-Type-Options")) == (200, "nosniff")
        assert not {"Set-Cookie", "Content-Encoding"} & set(response.headers)
    for path in ("/../__init__.py", "/%2e%2e/__init__.py", "/" + "a" * 8000):
        assert gateway.send("GET", path).status == 404


def test_bad_requests_get_their_cause(home, gateway):
    home.console("def f(): pass\n")

    def message(rpc, request, status, **headers):
        return gateway.call(rpc, request, status, **headers)["error"]["message"]

    assert "did you mean app" in message(
        QUERY + "Top", {"selection": {"service": "apq"}}, 404
    ).replace("'", "")
    assert "no RPC" in message(QUERY + "Nothing%ff%22", {}, 404)
    assert "needs gRPC" in message("frametap.v1.IngestService/Connect", {}, 501)
    assert "selektion" in message(PROCESSES, {"selektion": {}}, 400)
    assert "1 MB" in message(PROCESSES, {}, 413, Content_Length=str(2**20 + 1))
    assert "uncompressed" in message(PROCESSES, {}, 411, Content_Encoding="gzip")
    assert "Content-Length" in message(PROCESSES, {}, 411, Transfer_Encoding="chunked")
    for body in (b"{", b"\xff", b'{"selection":' * 50_000):
        assert gateway.send("POST", "/api/" + PROCESSES, body).status == 400


def add_probe(gateway, **fields):
    request = {
        "service": "app",
        "probe": {"kind": "PROBE_KIND_WATCH", "target": "__main__.f"},
        **fields,
    }
    return gateway.call(CONTROL + "AddProbe", request)["probe"]["probe"]["id"]


@pytest.mark.parametrize("accept", [None, "application/jsonl"])
def test_a_stream_comes_line_by_line_and_ends_with_its_reader(home, gateway, accept):
    console = home.console("def f(x): pass\n")
    probe_id = add_probe(gateway, foreground=True)
    with gateway.post(CONTROL + "FollowProbe", {"probeId": probe_id}, Accept=accept) as response:
        assert response.getheader("Content-Type") == "application/jsonl"
        results = (json.loads(line)["result"] for line in response)
        for number in ("1", "2"):
            console.run(f"f({number})")
            hit = next(result["hit"] for result in results if "hit" in result)
            assert hit["locals"]["values"][0]["text"] == number
    eventually(lambda: "end" in gateway.call(CONTROL + "ListProbes")["probes"][0])


def test_a_long_call_ends_with_its_reader(home, gateway):
    home.console("def f(x): pass\n")

    def record(seconds, **headers):
        return gateway.post(
            CONTROL + "Record", {"service": "app", "durationNs": int(seconds * 1e9)}, **headers
        )

    with record(600, Accept="application/jsonl"):
        eventually(lambda: gateway.post(QUERY + "GetTimeline", APP).status == 200)
        assert record(0.1).status != 200  # A service has one recording at a time.
    eventually(lambda: record(0.1).status == 200)


def test_the_collector_stops_with_a_stream_open(home, gateway):
    home.console("def f(x): pass\n")
    with gateway.post(CONTROL + "FollowProbe", {"probeId": add_probe(gateway)}) as response:
        assert "progress" in json.loads(response.readline())["result"]
        [pid] = home.collectors()
        home.cli("stop")
        assert pid not in home.collectors()
    assert "stopping" in (home.path / "collector.log").read_text()


def test_roles_and_the_audit_log_are_those_of_grpc(home, shared):
    gateway, tokens = shared()
    home.console("def f(x): pass\n")
    gateway.token = tokens["ingest"]
    gateway.call(PROCESSES, status=403)
    gateway.call(DASHBOARD + "StartSession", status=403)

    gateway.token = tokens["read"]
    gateway.token = gateway.call(DASHBOARD + "StartSession")["token"]
    assert gateway.token != tokens["read"]
    gateway.call(PROCESSES)
    gateway.call(CONTROL + "SetPaused", {"service": "app", "paused": True}, status=403)
    home.cli("token", "rm", "read")
    gateway.call(PROCESSES, status=401)

    gateway.token = tokens["probe"]
    gateway.token = gateway.call(DASHBOARD + "StartSession")["token"]
    add_probe(gateway)
    assert [row["caller"] for row in home.ask("audit", "app")] == ["probe"]


def test_tls_serves_any_name_and_nothing_in_the_clear(home, shared):
    home.cli("setup", home.folder / "keys", "--host", "127.0.0.1")
    keys = home.folder / "keys" / "collector"
    trust = ssl.create_default_context(cafile=keys / "ca.pem")
    gateway, tokens = shared(
        "--tls-cert", keys / "cert.pem", "--tls-key", keys / "key.pem", tls=trust
    )
    gateway.token = tokens["read"]
    gateway.call(PROCESSES, Host="collector.test", Origin="https://collector.test")
    gateway.call(PROCESSES, status=403, Host="collector.test", Origin="http://collector.test")
    assert Gateway(home.cli("dashboard").stdout).origin == gateway.origin
    gateway.tls = None
    with pytest.raises(ConnectionError):
        gateway.post(PROCESSES)


@pytest.mark.parametrize(
    ("address", "cause"),
    [("0.0.0.0:7478", "takes TLS"), ("127.0.0.1:7478", "takes tokens"), ("unix:web", "HOST:PORT")],
)
def test_an_unsafe_address_is_refused(home, address, cause):
    command = [FRAMETAP + "d", "--http", address]
    done = subprocess.run(command, env=home.environment, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
