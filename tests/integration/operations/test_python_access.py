"""The Python client and a shared collector."""

import pytest

pytestmark = pytest.mark.once


def test_it_finds_the_collector_and_credentials_as_commands_do(home, shared, monkeypatch):
    from frametap.client import Client, Denied, Error, Unavailable

    monkeypatch.setenv("FRAMETAP_HOME", str(home.path))
    shared.set_up("--mutual")
    engineer = shared.folder / "engineer"
    with monkeypatch.context() as configured:
        configured.setenv("FRAMETAP_CONFIG", str(engineer / "frametap.toml"))
        assert "probe" in Client().status().roles

        token = shared.add_token("viewer", "read").read_text()
        viewer = Client(token=token)
        assert (viewer.status().caller, viewer.ps()) == ("viewer", [])
        with pytest.raises(Denied, match="admin"):
            viewer.audit()
        session = Client(token=viewer.start_session())
        session.end_session()
        with pytest.raises(Denied):
            session.ps()
        with pytest.raises(Error, match="must hold a token") as refusal:
            Client(token="hunter2")
        assert "hunter2" not in str(refusal.value)

    monkeypatch.setenv("FRAMETAP_COLLECTOR", shared.address)
    monkeypatch.setenv("FRAMETAP_TOKEN", token)
    pair = {"tls_cert": engineer / "cert.pem", "tls_key": engineer / "key.pem"}
    assert Client(tls_ca=engineer / "ca.pem", **pair).status().caller == "viewer"
    with pytest.raises(Unavailable, match=shared.address):
        Client(tls_ca=engineer / "ca.pem").status()
    assert not (home.path / "collector.sock").exists()
