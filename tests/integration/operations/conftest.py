import shlex
import socket
from pathlib import Path

import pytest

from harness import FRAMETAP, eventually

FRAMETAPD = FRAMETAP + "d"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Shared:
    """A collector on a port, in a home of its own, and the settings with which to reach it."""

    def __init__(self, home):
        self.home = home
        self.address = f"localhost:{free_port()}"
        self.folder = home.folder / "set up"
        self.own_home = home.folder / "collector"
        self.log = home.folder / "collector.log"
        self.tokens = self.own_home / "tokens"

    def start(self, *flags, **variables):
        with self.log.open("w") as log:
            command = [FRAMETAPD, "--home", self.own_home, *flags]
            environment = {**self.home.environment, **variables}
            self.process = self.home.popen(*command, stderr=log, env=environment)
        eventually(lambda: "serving" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def set_up(self, *flags):
        """Runs `frametap setup`, and then the collector's command as it is printed."""
        host, port = self.address.split(":")
        text = self.home.cli("setup", self.folder, "--host", host, "--port", port, *flags).stdout
        [line] = [line for line in text.splitlines() if line.startswith("  frametapd ")]
        self.tokens = self.folder / "collector" / "tokens"
        self.start(*shlex.split(line)[1:])

    def be(self, name):
        """Later commands use that folder of the set-up."""
        self.home.environment["FRAMETAP_CONFIG"] = str(self.folder / name / "frametap.toml")

    def add_token(self, name, role):
        self.own_home.mkdir(exist_ok=True)
        done = self.home.cli("token", "add", name, "--role", role, "--tokens", self.tokens)
        path = self.home.folder / f"{name}.token"
        path.write_text(done.stdout)
        return path

    def locally(self, *arguments):
        """Asks over the socket of the collector's home."""
        address = f"unix:{self.own_home}/collector.sock"
        return self.home.ask(*arguments, "--collector", address)

    def kept_bytes(self):
        """All that the collector and the uplinks have written."""
        folders = [self.own_home, self.home.path]
        paths = [self.log, self.tokens, *(path for each in folders for path in each.iterdir())]
        return b"".join(Path(path).read_bytes() for path in paths if path.is_file())


@pytest.fixture
def shared(home):
    return Shared(home)
