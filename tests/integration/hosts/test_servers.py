"""Under real servers every worker reports, none hangs, and nothing is counted twice."""

import http.client
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import FRAMETAP, eventually

GUNICORN = f"{sys.executable} -W always::DeprecationWarning:os -m gunicorn -w 2 -b fd://FD "
UVICORN = f"{sys.executable} -m uvicorn --fd FD --lifespan off --no-access-log "
UWSGI = "uwsgi --plugin python3 --http-socket fd://FD -L --die-on-term -p 2 -w host_app:wsgi "
once, debian = pytest.mark.once, pytest.mark.debian

# tests/integration/agent has gunicorn's sync workers, and its threads without --preload.
SERVERS = {
    "gunicorn-threads-preload": (GUNICORN + "--threads 4 --preload host_app:wsgi", once),
    "gunicorn-gevent": (GUNICORN + "-k gevent host_app:wsgi", once),
    "gunicorn-gevent-preload": (GUNICORN + "-k gevent --preload host_app:wsgi", once),
    "gunicorn-django": (GUNICORN + "--preload host_app:django()", once),
    "uvicorn": (UVICORN + "--workers 2 host_app:asgi", once),
    "uwsgi": (UWSGI + "--master", debian),
    "uwsgi-no-master": (UWSGI + "--enable-threads", debian),
    "uwsgi-lazy-apps": (UWSGI + "--master --lazy-apps", debian),
    "uwsgi-threads": (UWSGI + "--master --threads 2 --env WITH_A_THREAD=1", debian),
    "uwsgi-fork-hooks": (UWSGI + "--master --enable-threads --py-call-osafterfork", debian),
}


class Server:
    def __init__(self, home, command):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = listener.getsockname()
            words = command.replace("FD", str(listener.fileno())).split()
            launcher = [FRAMETAP, "run", "--service", "app", "--calls", "all", "--"]
            self.process = home.popen(*launcher, *words, pass_fds=[listener.fileno()])
        self.served = 0

    def get(self, _=None):
        connection = http.client.HTTPConnection(*self.address, timeout=30)
        connection.request("GET", "/")
        return int(connection.getresponse().read())

    def workers(self, gone=()):
        """Sends requests until two workers have answered. Returns their pids."""
        pids = set()

        def both_answer():
            with ThreadPoolExecutor(8) as pool:
                pids.update(pool.map(self.get, range(16)))
            self.served += 16
            return len(pids.difference(gone)) == 2

        eventually(both_answer)
        return pids


@pytest.mark.parametrize("name", [pytest.param(k, marks=v[1:]) for k, v in SERVERS.items()])
def test_every_worker_reports_each_request_once(home, name):
    server = Server(home, SERVERS[name][0])
    pids = server.workers()
    eventually(lambda: home.calls("host_app.work") == server.served)
    assert len(home.uplinks()) == 1
    assert pids <= {row["pid"] for row in home.ask("ps")}
    for pid in {server.process.pid, *(pids if "no-master" in name else [])}:
        os.kill(pid, signal.SIGTERM)
    _, log = server.process.communicate(timeout=100)
    assert not any(word in log for word in ["frametap:", "Warning", "Traceback"]), log
    eventually(lambda: not home.uplinks())
    assert (home.calls("host_app.work"), home.dropped()) == (server.served, 0)
    assert home.ask("crashes", "app") == []


@debian
def test_uwsgi_replaces_a_worker_while_the_agents_thread_waits_for_the_gil(home):
    """Without threads, uWSGI's master never lets go of the GIL."""
    server = Server(home, SERVERS["uwsgi"][0])
    killed = min(server.workers())

    def master_has_run_for_two_seconds():
        masters = [row for row in home.ask("ps") if row["pid"] == server.process.pid]
        return any(row["last_batch_unix_ns"] - row["start_unix_ns"] > 2e9 for row in masters)

    eventually(master_has_run_for_two_seconds)
    os.kill(killed, signal.SIGKILL)
    assert eventually(lambda: home.ask("crashes", "app"))[0]["pid"] == killed
    pids = server.workers(gone=[killed])
    eventually(lambda: home.calls("host_app.work") == server.served)
    assert pids <= {row["pid"] for row in home.ask("ps")}


@once
def test_celery_prefork(home):
    source = """
        import os, celery, host_app
        folders = dict.fromkeys(["data_folder_in", "data_folder_out", "control_folder"], "broker")
        os.makedirs("broker", exist_ok=True)
        app = celery.Celery(broker="filesystem://")
        app.conf.broker_transport_options = {**folders, "polling_interval": 0.02}
        app.conf.worker_prefetch_multiplier = 20
        job = app.task(host_app.work, name="job")
        if __name__ == "__main__":
            for _ in range(12): job.delay()
    """
    assert home.popen(sys.executable, home.script(source)).wait() == 0
    options = "-c 2 --max-tasks-per-child 4 --without-mingle --without-gossip --without-heartbeat"
    worker = home.start("-m", "celery", "-A", "app", "worker", "-P", "prefork", *options.split())
    eventually(lambda: home.calls("host_app.work") == 12, seconds=90)
    worker.terminate()
    home.finish(worker, stderr=None)
    assert home.calls("host_app.work") == 12
    assert len(home.ask("ps")) >= 4
    # The pool kills a child that has said goodbye and is slow to leave.
    assert {crash["signal"] for crash in home.ask("crashes", "app")} <= {"SIGKILL", None}
