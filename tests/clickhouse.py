"""ClickHouse servers for tests and benchmarks: on loopback alone, and with a password."""

import base64
import contextlib
import secrets
import socket
import subprocess
import time
import urllib.request

USER = "frametap"
CLUSTER = "shards"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>{host}</listen_host>
  <http_port>{http_port}</http_port>
  <tcp_port>{tcp_port}</tcp_port>
  <path>{folder}/data/</path>
  <users_config>users.xml</users_config>
  <mark_cache_size>268435456</mark_cache_size>
  <remote_servers><{cluster}>{shards}</{cluster}></remote_servers>
  {more}
</yandex>"""
REPLICA = """<replica><host>{host}</host><port>{tcp_port}</port>
  <user>{user}</user><password>{password}</password></replica>"""
USERS = """<yandex>
  <profiles><default><background_pool_size>4</background_pool_size></default></profiles>
  <quotas><default/></quotas>
  <users><{user}>
    <password>{password}</password><networks><ip>127.0.0.0/8</ip></networks>
    <profile>default</profile><quota>default</quota>
  </{user}></users>
</yandex>"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, host, http_port, password):
        self.folder, self.host, self.http_port, self.password = folder, host, http_port, password
        self.tcp_port = free_port()
        self.process = None

    def launch(self):
        command = ["clickhouse-server", f"--config-file={self.folder}/config.xml"]
        with open(self.folder / "output", "a") as output:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)

    def await_ready(self):
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(OSError):
                return self.sql("SELECT 1")
            alive = self.process.poll() is None and time.monotonic() < deadline
            assert alive, (self.folder / "output").read_text()
            time.sleep(0.1)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def sql(self, statement):
        login = base64.b64encode(f"{USER}:{self.password}".encode()).decode()
        request = urllib.request.Request(
            f"http://{self.host}:{self.http_port}/",
            statement.encode(),
            {"Authorization": f"Basic {login}"},
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as response:
            return response.read().decode().strip()


class Cluster:
    """Each server has an address of its own, since all must have the same HTTP port."""

    def __init__(self, folder, shards=2, replicas=1, more=lambda server: ""):
        self.password = secrets.token_hex(12)
        self.password_file = folder / "password"
        self.password_file.write_text(self.password + "\n")
        self.port = free_port()
        self.servers = [
            Server(folder / f"server-{n}", f"127.0.0.{n + 1}", self.port, self.password)
            for n in range(shards * replicas)
        ]
        entries = [REPLICA.format(user=USER, **vars(server)) for server in self.servers]
        layout = "".join(
            "<shard><internal_replication>true</internal_replication>"
            + "".join(entries[first : first + replicas])
            + "</shard>"
            for first in range(0, len(entries), replicas)
        )
        for server in self.servers:
            server.folder.mkdir()
            fields = {"cluster": CLUSTER, "shards": layout, "more": more(server), **vars(server)}
            (server.folder / "config.xml").write_text(CONFIG.format(**fields))
            (server.folder / "users.xml").write_text(USERS.format(user=USER, **fields))

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            for server in self.servers:
                server.launch()
            for server in self.servers:
                server.await_ready()
            undo.pop_all()
        return self

    def __exit__(self, *exception):
        for server in self.servers:
            server.kill()

    def url(self, database, options=f"?cluster={CLUSTER}"):
        return f"clickhouse://{USER}@127.0.0.1:{self.port}/{database}{options}"

    def flags(self, *arguments):
        """For `frametapd`."""
        return ["--store", self.url(*arguments), "--store-password-file", self.password_file]
