"""TLS, tokens, roles and the audit log, as `frametap setup` and `frametap token` make them."""

import socket
import ssl
import stat
from pathlib import Path

import pytest

from harness import FRAMETAP, eventually

pytestmark = pytest.mark.once

SERVICE = """
import os

def pay(amount):
    settings, text = dict(os.environ), "sent " + os.environ.get("FRAMETAP_TOKEN", "")
    return settings, text
"""


@pytest.mark.parametrize("flags", [(), ("--mutual",)])
def test_the_printed_set_up_works_from_service_to_engineer(home, shared, flags):
    shared.set_up(*flags)
    shared.be("service")
    service = home.start("-c", "input()")
    assert "takes the role read" in home.cli("ps", code=1).stderr
    shared.be("engineer")
    assert [row["pid"] for row in eventually(lambda: home.ask("ps"))] == [service.pid]
    assert home.collectors() == [shared.process.pid]
    for path in shared.folder.glob("*/*"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "not empty" in home.cli("setup", shared.folder, code=1).stderr

    token = ["--collector", shared.address, "--token-file", shared.folder / "engineer" / "token"]
    authority = ["--tls-ca", shared.folder / "engineer" / "ca.pem"]
    del home.environment["FRAMETAP_CONFIG"]
    assert "set tls_ca" in home.cli("ps", *token, code=1).stderr
    done = home.cli("ps", *token, *authority, code=1 if flags else 0)
    assert not flags or "tls_cert" in done.stderr

    other = home.folder / "other"
    home.cli("setup", other, "--host", "localhost", "--mutual")
    wrong = home.cli("ps", *token, "--tls-ca", other / "engineer" / "ca.pem", code=1)
    assert "tls_ca is the CA" in wrong.stderr
    pair = ["--tls-cert", other / "engineer" / "cert.pem", "--tls-key"]
    home.cli("ps", *token, *authority, *pair, other / "engineer/key.pem", code=1 if flags else 0)
    wrong = home.cli("ps", *token, *authority, *pair, other / "service" / "key.pem", code=1)
    assert "is not the key of" in wrong.stderr


def test_the_certificate_passes_a_strict_check(shared):
    shared.set_up()
    context = ssl.create_default_context(cafile=shared.folder / "engineer" / "ca.pem")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2"])
    with socket.create_connection(shared.address.split(":")) as plain:
        context.wrap_socket(plain, server_hostname="127.0.0.1").close()


def test_roles_revocation_and_the_audit_log(home, shared):
    tokens = {role: shared.add_token(role + "-user", role) for role in ["ingest", "read"]}
    shared.start("--listen", shared.address)
    tokens["probe"] = shared.add_token("probe-user", "probe")
    secrets = [path.read_text().strip() for path in tokens.values()]
    home.environment.update(FRAMETAP_COLLECTOR=shared.address, FRAMETAP_TOKEN=secrets[0])
    # A relative path must still hold in the uplink, which runs elsewhere.
    service = home.start("-c", "input()", flags=["--token-file", tokens["ingest"].name])
    eventually(lambda: shared.locally("ps"))
    home.finish(service, code=1, stderr=None)
    console = home.start(home.script(SERVICE + "while input():\n    pay(3)"))
    eventually(lambda: len(shared.locally("ps")) == 2)

    def as_(role, *arguments, code=0):
        return home.cli(*arguments, "--token-file", tokens[role], code=code)

    for role, *command in [
        ("ingest", "top", "app"),
        ("ingest", "metrics"),
        ("read", "watch", "app", "__main__.pay"),
        ("read", "record", "app"),
        ("read", "pause", "app"),
        ("read", "probes", "rm", "123456789abc"),
        ("probe", "audit"),
        ("probe", "backup", "-o", "-"),
    ]:
        assert f"the token '{role}-user' has {role}" in as_(role, *command, code=1).stderr
    as_("read", "probes", "app")

    probe = as_("probe", "watch", "app", "__main__.pay", "--when", "amount > 1", "--background")
    print("go", file=console.stdin, flush=True)
    [snapshot] = eventually(lambda: shared.locally("snapshots", "app"))
    assert "sent" in str(snapshot)
    as_("probe", "watch", "app", "__main__.absent", code=1)
    as_("probe", "record", "app", "--for", "10ms")
    as_("probe", "pause", "app")
    shared.locally("resume", "app")
    as_("probe", "probes", "rm", probe.stdout.strip())

    entries = shared.locally("audit", "app")[::-1]
    assert [(entry["caller"].split(":")[0], entry["action"]) for entry in entries] == [
        *(("probe-user", action) for action in ["watch", "watch", "record", "pause"]),
        ("local", "resume"),
        ("probe-user", "remove"),
    ]
    assert entries[0]["detail"] == "__main__.pay --when 'amount > 1'"
    assert entries[0]["id"] == entries[-1]["id"] == probe.stdout.strip()
    assert "no function absent" in entries[1]["failure"]

    watch = home.popen(FRAMETAP, "watch", "app", "__main__.pay", "--token-file", tokens["probe"])
    eventually(lambda: any(row["owner"] == "foreground" for row in shared.locally("probes")))
    for name in ["probe-user", "ingest-user"]:
        home.cli("token", "rm", name, "--tokens", shared.tokens)
    assert "revoked" in watch.communicate(timeout=60)[1]
    assert "revoked" in as_("probe", "ps", code=1).stderr
    eventually(lambda: "revoked" in (home.path / "uplink.log").read_text())
    eventually(lambda: ("revoke-token", "ingest-user ingest") in changes(shared))
    assert ("add-token", "probe-user probe") in changes(shared)

    seen = shared.kept_bytes() + (str(snapshot) + home.cli("config").stdout).encode()
    for pid in [console.pid, shared.process.pid, *home.uplinks()]:
        seen += Path(f"/proc/{pid}/cmdline").read_bytes()
    assert not [secret for secret in secrets if secret.split("-")[-1].encode() in seen]


def changes(shared):
    return [(entry["action"], entry["detail"]) for entry in shared.locally("audit")]


def test_no_listener_goes_without_tokens_nor_a_public_one_without_tls(home, shared):
    def refusal(address):
        process = home.popen(FRAMETAP + "d", "--home", shared.own_home, "--listen", address)
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == 2
        return errors

    path = f"unix:{home.folder}/extra.sock"
    assert "frametap token add" in refusal(shared.address)
    assert "frametap token add" in refusal(path)
    token = shared.add_token("ana", "read")
    assert "takes TLS" in refusal(shared.address.replace("localhost", "127.0.0.2"))
    assert "not an address" in refusal("7477")

    shared.start("--listen", shared.address, "--listen", path)
    for address in [shared.address, path, f"unix:{shared.own_home}/collector.sock-gateway"]:
        assert "wants a token" in home.cli("ps", "--collector", address, code=1).stderr
        home.cli("ps", "--collector", address, "--token-file", token)


def test_a_token_is_not_sent_in_clear_to_any_other_address(home, shared):
    token = shared.add_token("ana", "read")
    with socket.create_server(("127.0.0.2", 0)) as server:
        address = f"127.0.0.2:{server.getsockname()[1]}"
        home.environment["no_proxy"] = "127.0.0.2"
        home.popen(FRAMETAP, "ps", "--collector", address, "--token-file", token)
        with server.accept()[0] as connection:
            assert connection.recv(2) == b"\x16\x03"  # A TLS handshake.


def test_a_token_in_the_wrong_place_is_not_repeated(home, shared):
    token = shared.add_token("ana", "read").read_text().strip()
    shared.tokens.write_text(f"ana read {token}\n")
    for arguments in [
        ("config", "--token-file", token),
        ("ps", "--collector", shared.address, "--token-file", token),
        ("ps", "--collector", shared.address, "--token-file", shared.tokens),
        ("token", "rm", token),
        ("token", "--tokens", shared.tokens),
    ]:
        done = home.cli(*arguments, code=None)
        assert done.returncode != 0
        assert token not in done.stdout + done.stderr
