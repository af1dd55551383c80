"""`@request` under real servers, frameworks and workers, with requests that overlap."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

APPS = Path(__file__).parents[2] / "programs" / "request_apps"
GUNICORN = "-m gunicorn --bind fd://{fd} "
UVICORN = "-m uvicorn --fd {fd} --lifespan off "
once = pytest.mark.once


def environment(home):
    paths = [str(APPS), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths), "HOME": str(home)}


@contextlib.contextmanager
def running(command, folder, **options):
    process = subprocess.Popen(
        [sys.executable, *command.split()],
        cwd=folder,
        env=environment(folder),
        start_new_session=True,
        **options,
    )
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@contextlib.contextmanager
def serving(command, folder):
    """Gives a function that opens a connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, address = listener.fileno(), listener.getsockname()
        with running(command.format(fd=fd), folder, pass_fds=[fd]):
            listener.close()  # So that a server which has died refuses at once.
            yield lambda: contextlib.closing(http.client.HTTPConnection(*address, timeout=60))


def trace_id(number):
    return f"{number + 0xABC:032x}"


def traceparent(number):
    return f"00-{trace_id(number)}-00f067aa0ba902b7-01"


def get(connection, target, headers=()):
    connection.request("GET", target, headers=dict(headers))
    return json.load(connection.getresponse())


FLASK = "sync tagged gather thread stream"
FASTAPI = "sync tagged gather thread stream included mounted"
AIOHTTP = "sync tagged gather thread mounted"
SERVERS = {
    "flask-threads": (GUNICORN + "--threads 4 flask_app:app", FLASK),
    "flask-sync": (GUNICORN + "flask_app:app", FLASK, once),
    "flask-gevent": (GUNICORN + "-k gevent flask_app:app", "sync tagged thread stream", once),
    "flask-werkzeug": ("-m flask_app werkzeug {fd}", "sync stream", once),
    "flask-pywsgi": ("-m flask_app pywsgi {fd}", "sync stream", once),
    "django-wsgi": (GUNICORN + "--threads 4 django_app:wsgi", FLASK, once),
    "django-asgi": (UVICORN + "--loop asyncio django_app:asgi", FLASK),
    "django-mixed": (UVICORN + "django_app:asgi_with_sync_middleware", FLASK, once),
    "fastapi-uvloop": (UVICORN + "--loop uvloop fastapi_app:app", FASTAPI),
    "fastapi-asyncio": (UVICORN + "--loop asyncio fastapi_app:app", FASTAPI, once),
    "aiohttp": ("-m aiohttp_app {fd}", AIOHTTP),
    "aiohttp-pure": ("-m aiohttp_app {fd}", AIOHTTP, once),
}


@pytest.mark.parametrize("name", [pytest.param(k, marks=v[2:]) for k, v in SERVERS.items()])
def test_each_call_has_its_own_request(name, tmp_path, monkeypatch):
    command, kinds = SERVERS[name][:2]
    parameter = "<{}>" if name.startswith(("flask", "django")) else "{{{}}}"
    is_wsgi = name.startswith(("flask", "django-wsgi"))
    if name == "aiohttp-pure":
        monkeypatch.setenv("AIOHTTP_NO_EXTENSIONS", "1")

    def client(number):
        with connect() as connection:  # It is kept alive, where the server allows.
            for kind in kinds.split():
                headers = {"X-Request-Id": f"{kind}-{number}", "traceparent": traceparent(number)}
                expected = {
                    "method": "GET",
                    "route": f"/{kind}/{parameter.format('id')}",
                    "path": f"/{kind}/{number}é",
                    "request_id": f"{kind}-{number}",
                    "trace_id": trace_id(number),
                }
                if kind == "tagged":
                    expected["tags['id']"] = f"{number}é"
                if kind == "stream" and is_wsgi:
                    del expected["route"]
                assert get(connection, f"/{kind}/{number}%C3%A9?q=1", headers) == expected

    with serving(command, tmp_path) as connect, ThreadPoolExecutor() as pool:
        list(pool.map(client, range(4)))
        with connect() as connection:
            found = get(connection, "/reset/k3%7Ej9x7q2/now")
    assert found["route"] == f"/reset/{parameter.format('token')}/now"
    assert found["path"].startswith("/reset/")
    assert "j9x7q2" not in found["path"]


@once
def test_an_uploads_tags_do_not_reach_the_next_request(tmp_path):
    command = SERVERS["fastapi-asyncio"][0]
    with serving(command, tmp_path) as connect, connect() as connection:
        connection.request("POST", "/upload/1", b"x" * 10**6)
        assert json.load(connection.getresponse()) == 10**6
        found = get(connection, "/sync/2")
    assert found == {"method": "GET", "route": "/sync/{id}", "path": "/sync/2"}


@pytest.mark.parametrize("pool", ["threads", pytest.param("prefork", marks=once)])
def test_celery_worker(pool, tmp_path):
    worker = f"-m celery -A celery_app worker -P {pool} -c 2 --without-mingle --without-gossip"
    with running(f"-m celery_app {traceparent(1)}", tmp_path, stdout=subprocess.PIPE) as sender:
        assert sender.stdout.readline() == b"ready\n"
        with running(worker, tmp_path):
            found = json.loads(sender.stdout.readline())
    assert found == [{"trace_id": trace_id(1), "task": "shop.look", "task_id": id} for id in "abc"]
