"""Runs what deploy/ would run, with its folders moved under a test's own, and on loopback."""

import http.client
import importlib.util
import json
import re
import shlex
import socket
import ssl
from pathlib import Path

import yaml

from harness import FRAMETAP, ROOT, eventually

DEPLOY = ROOT / "deploy"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / name).read_text()))


def pod(name):
    return documents(f"kubernetes/{name}.yaml")[-1]["spec"]["template"]["spec"]


def joined_lines(name):
    return (DEPLOY / name).read_text().replace("\\\n", " ")


def unit_command():
    return shlex.split(
        re.search("^ExecStart=(.*)", joined_lines("systemd/frametapd.service"), re.M)[1]
    )


def image_command():
    return json.loads(re.search("^CMD (.*)", joined_lines("Dockerfile"), re.M)[1])


def dashboard_queries():
    panels = json.loads((DEPLOY / "monitoring/grafana.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def free_ports(count):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


class Site:
    """The files of `frametap setup`. The home's commands become the engineer's."""

    def __init__(self, home):
        self.home = home
        self.grpc_port, self.http_port = free_ports(2)
        self.secrets = home.folder / "secrets"
        home.cli("setup", self.secrets, "--host", "localhost", "--port", self.grpc_port)
        self.bare = dict(home.environment)
        home.environment["FRAMETAP_CONFIG"] = str(self.secrets / "engineer/frametap.toml")

    def moved(self, text, mounts):
        places = {
            "/opt/frametap/bin/": "",
            "/opt/frametap/frametap": importlib.util.find_spec(
                "frametap"
            ).submodule_search_locations[0],
            "/var/lib/frametap": self.home.folder / "state",
            "0.0.0.0:7477": f"127.0.0.1:{self.grpc_port}",
            "0.0.0.0:7478": f"127.0.0.1:{self.http_port}",
            **mounts,
        }
        pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        return re.sub(pattern, lambda found: str(places[found[0]]), text)

    def start(self, command, mounts, variables=(), **options):
        environment = {**self.bare, "PATH": f"{Path(FRAMETAP).parent}:/usr/bin:/bin"}
        environment.update({each["name"]: self.moved(each["value"], mounts) for each in variables})
        words = [self.moved(str(word), mounts) for word in command]
        return self.home.popen(*words, env=environment, **options)

    def start_collector(self, command, mounts=None):
        """Its secrets are in either of the places that deploy/ uses."""
        folders = ("/etc/frametap", "/etc/frametap/collector")
        mounts = {**dict.fromkeys(folders, self.secrets / "collector"), **(mounts or {})}
        log = self.home.folder / "collector.log"
        with log.open("w") as file:
            collector = self.start(command, mounts, stderr=file)
        eventually(lambda: "serving" in log.read_text() or collector.poll() is not None)
        assert collector.poll() is None, log.read_text()
        return collector

    def add_token(self, role):
        tokens = self.secrets / "collector/tokens"
        return self.home.cli(
            "token", "add", role, "--role", role, "--tokens", tokens
        ).stdout.strip()

    def get(self, path, token=None):
        """Returns the status and the text."""
        tls = ssl.create_default_context(cafile=self.secrets / "collector/ca.pem")
        connection = http.client.HTTPSConnection("localhost", self.http_port, context=tls)
        connection.request(
            "GET", path, headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        with connection.getresponse() as response:
            return response.status, response.read().decode()
