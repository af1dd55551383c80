"""The commands in deploy/ work, and what they start is closed to callers without a token."""

import re
import sys

import pytest

from clickhouse import Cluster
from harness import PROGRAMS, eventually, tell

pytestmark = pytest.mark.once


@pytest.fixture
def deployment():
    import deployment  # Only the default Python has PyYAML.

    return deployment


@pytest.fixture
def site(deployment, home):
    return deployment.Site(home)


@pytest.mark.parametrize("command", ["unit_command", "image_command"])
def test_the_collector_takes_tls_and_a_token(deployment, site, home, command):
    collector = site.start_collector(getattr(deployment, command)())
    assert home.ask("ps") == []
    wrong = home.script("wrong", "token")
    assert "token" in home.cli("ps", "--token-file", wrong, code=1).stderr
    assert site.get("/")[0] == 200
    collector.terminate()
    assert collector.wait() == 0


def test_a_pod_reports_through_its_sidecar(deployment, site, home, tmp_path_factory):
    [collector] = deployment.pod("collector")["containers"]
    site.start_collector(collector["command"])
    assert site.get(collector["readinessProbe"]["httpGet"]["path"])[0] == 200

    pod = deployment.pod("service")
    volumes = {
        volume["name"]: site.secrets / "service"
        if "secret" in volume
        else tmp_path_factory.mktemp("v")
        for volume in pod["volumes"]
    }

    def start(container, *command):
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
        return site.start(command or container["command"], mounts, container.get("env", ()))

    copier, uplink = pod["initContainers"]
    assert start(copier).wait() == 0
    sidecar = start(uplink)
    assert "serving" in sidecar.stderr.readline()
    # Outside the virtual environment, it has no Frametap but the copy.
    ticker = start(*pod["containers"], sys._base_executable, PROGRAMS / "ticker.py")
    tell(ticker, 10)
    assert ticker.communicate() == ("", "")
    sidecar.terminate()
    assert sidecar.wait() == 0
    calls = {row["function"]: row["calls"] for row in home.ask("top", "shop")}
    assert calls["__main__.tick"] == 10


def test_metrics_take_their_role_and_are_those_that_the_dashboard_draws(deployment, site, home):
    metrics, ingest = site.add_token("metrics"), site.add_token("ingest")
    site.start_collector(deployment.image_command())
    for token, refusal in ((None, 401), ("wrong", 401), (ingest, 403)):
        status, text = site.get("/metrics", token)
        assert (status, "frametap_build_info" in text) == (refusal, False)

    home.ask("ps")
    drawn = set(re.findall(r"frametap_\w+", " ".join(deployment.dashboard_queries())))
    status, text = site.get("/metrics", metrics)
    served = set(re.findall(r"^frametap_\w+", text, re.M))
    assert status == 200
    assert {name for name in served - drawn if not name.endswith(("_sum", "_count"))} == {
        "frametap_build_info"
    }
    assert drawn <= served


@pytest.mark.tools
def test_the_command_of_compose_serves_from_clickhouse(deployment, site, home):
    command = deployment.documents("compose/compose.yaml")[0]["services"]["collector"]["command"]
    with Cluster(home.folder, shards=1) as server:
        places = {
            "clickhouse:8123": f"127.0.0.1:{server.port}",
            "/run/secrets/store-password": server.password_file,
        }
        site.start_collector(command, places)
        config = ["--config", site.secrets / "service/frametap.toml", "--calls", "all"]
        tell(home.start(PROGRAMS / "ticker.py", flags=config), 10)
        eventually(lambda: home.calls("tick") == 10)
        assert int(server.servers[0].sql("SELECT count() FROM frametap.windows")) > 0
