"""Each file of deploy/ before the tool that would read it."""

import json
import os
import re
import shutil
import signal
import subprocess
import urllib.parse
import urllib.request

from deployment import (
    DEPLOY,
    Site,
    dashboard_queries,
    free_ports,
    image_command,
    joined_lines,
    unit_command,
)
from harness import FRAMETAP, PROGRAMS, eventually, tell


def output_of(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_unit_is_valid_and_confined(tmp_path):
    unit = tmp_path / "frametapd.service"
    text = (DEPLOY / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/frametap/bin/frametap", FRAMETAP))
    assert unit.name not in output_of("systemd-analyze", "verify", unit)
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    lines = output_of("systemd-analyze", "syscall-filter", name).splitlines()[1:]
    names = [line.strip() for line in lines if line.strip() and "#" not in line]
    return set().union(*map(system_calls, names))


def test_the_collector_needs_nothing_that_the_unit_denies(home):
    site, trace = Site(home), home.folder / "trace"
    site.start_collector(["strace", "--follow-forks", "--output", trace, *unit_command()])
    config = ["--config", site.secrets / "service/frametap.toml", "--calls", "all"]
    tell(home.start(PROGRAMS / "ticker.py", flags=config), 10)
    eventually(lambda: home.calls("tick") == 10)
    assert site.get("/")[0] == 200
    del home.environment["FRAMETAP_CONFIG"]
    local = f"unix:{home.folder}/state/collector.sock"
    home.cli("backup", "-o", home.folder / "backup", "--collector", local)
    text = trace.read_text()
    os.kill(int(text.split()[0]), signal.SIGTERM)

    unit = joined_lines("systemd/frametapd.service")
    allowed, denied = (
        set().union(*map(system_calls, names.split()))
        for names in re.findall("^SystemCallFilter=~?(.*)", unit, re.M)
    )
    made = set(re.findall(r"^\d+ +(\w+)\(", text, re.M))
    assert "accept4" in made
    assert made - (allowed - denied) <= {"fchown"}  # SQLite tries it as root alone.
    families = re.search("^RestrictAddressFamilies=(.*)", unit, re.M)[1].split()
    # The C library does without netlink.
    assert set(re.findall(r"socket\((AF_\w+)", text)) <= {*families, "AF_NETLINK"}
    assert "PROT_WRITE|PROT_EXEC" not in text


def test_the_dockerfile_is_valid_and_its_install_works(home, wheel):
    output_of("hadolint", DEPLOY / "Dockerfile")
    install = re.search("^RUN (pip install .*)", joined_lines("Dockerfile"), re.M)[1]
    target = home.folder / "opt"
    install = install.replace("/opt/frametap", str(target)).replace("/wheel", str(wheel.parent))
    output_of("sh", "-c", install)
    # The image has no Python.
    assert "frametapd" in output_of("env", "-i", target / "bin/frametapd", "--version")


def test_the_manifests_fit_the_kubernetes_schemas():
    manifests = sorted(DEPLOY.glob("kubernetes/*.yaml"))
    assert output_of("kubernetes-validate", "--strict", *manifests).count("passed") == 3


def test_compose_builds_our_image_and_publishes_no_database():
    file = DEPLOY / "compose/compose.yaml"
    model = json.loads(output_of("docker-compose", "-f", file, "config", "--format", "json"))
    build, clickhouse = model["services"]["collector"]["build"], model["services"]["clickhouse"]
    assert (DEPLOY / build["context"] / build["dockerfile"]).resolve() == DEPLOY / "Dockerfile"
    assert "ports" not in clickhouse
    assert [model["networks"][name]["internal"] for name in clickhouse["networks"]] == [True]


def test_prometheus_scrapes_and_answers_each_query_of_the_dashboard(home):
    site = Site(home)
    home.script(site.add_token("metrics") + "\n", "token")
    shutil.copy(site.secrets / "collector/ca.pem", home.folder)
    site.start_collector(image_command())
    places = {
        "/etc/prometheus/frametap": home.folder,
        "collector.internal:7478": f"localhost:{site.http_port}",
    }
    settings = site.moved((DEPLOY / "monitoring/prometheus.yaml").read_text(), places)
    settings = home.script(settings + "global: {scrape_interval: 1s}\n", "prometheus.yaml")
    [port] = free_ports(1)
    home.popen("prometheus", f"--config.file={settings}", f"--web.listen-address=127.0.0.1:{port}")
    config = ["--config", site.secrets / "service/frametap.toml"]
    tell(home.start(PROGRAMS / "ticker.py", flags=config), 10)

    def has_answer(query):
        query = query.replace("$instance", ".+").replace("$__rate_interval", "1m")
        address = f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(query)}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                address
            ) as answer:
                return json.load(answer)["data"]["result"]
        except OSError:
            return None

    for query in dashboard_queries():
        eventually(lambda: has_answer(query), seconds=60)
