"""`@request` under bare WSGI and ASGI: what it holds, and which calls get it."""

import asyncio
import concurrent.futures
import io
import sys
import threading
import wsgiref.handlers
import wsgiref.util
from types import SimpleNamespace

import anyio
import pytest

import frametap

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
TRACEPARENT = f"00-{TRACE}-00f067aa0ba902b7-01"


def request():
    return {k.removeprefix("@request."): v for k, v in frametap.current_request().values.items()}


def path():
    return request().get("path")


def wsgi(handler=request, target="/a", **variables):
    def application(environ, start_response):
        return handler()

    return application({"REQUEST_METHOD": "GET", "PATH_INFO": target, **variables}, None)


async def asgi(handler, target="/a", **keys):
    async def application(scope, receive, send):
        return await handler()

    scope = {"type": "http", "asgi": {}, "method": "GET", "path": target, "headers": [], **keys}
    return await application(scope, None, None)


async def later(read=path):
    for _ in range(3):
        await asyncio.sleep(0)
    return read()


def test_wsgi_fields():
    found = wsgi(
        target="/café".encode().decode("latin-1"),
        SCRIPT_NAME="/shop",
        QUERY_STRING="q=1",
        HTTP_X_CORRELATION_ID="worse",
        HTTP_X_REQUEST_ID="r-1",
        HTTP_TRACEPARENT=TRACEPARENT,
    )
    assert found == {"method": "GET", "path": "/shop/café", "request_id": "r-1", "trace_id": TRACE}


def test_asgi_fields():
    def fields(**keys):
        return asyncio.run(asgi(lambda: later(request), **keys))

    traceparent = (b"traceparent", TRACEPARENT.encode())
    found = fields(headers=[(b"x-request-id", b""), [b"Request-Id", b"r-\xff"], traceparent])
    assert found == {"method": "GET", "path": "/a", "request_id": "r-\ufffd", "trace_id": TRACE}
    assert "trace_id" not in fields(headers=[traceparent] * 2)
    assert fields(type="websocket", method=None) == {"path": "/a"}
    assert fields(type="lifespan") == {}
    assert fields(headers=[None, (), (1, 2), (b"x-request-id",)], path=7, route=3) == {
        "method": "GET"
    }


@pytest.mark.parametrize(
    ("header", "valid"),
    [
        (f" {TRACEPARENT} ", True),
        (f"01{TRACEPARENT[2:]}-more", True),
        (f"01{TRACEPARENT[2:]}more", False),
        (f"{TRACEPARENT}-more", False),
        (f"ff{TRACEPARENT[2:]}", False),
        (TRACEPARENT.upper(), False),
        (TRACEPARENT[:-1], False),
        (TRACEPARENT.replace(TRACE, "0" * 32), False),
        (f"00-{TRACE}-{'0' * 16}-01", False),
        ("", False),
    ],
)
def test_traceparent(header, valid):
    assert wsgi(HTTP_TRACEPARENT=header).get("trace_id") == (TRACE if valid else None)


def test_fields_are_redacted_and_limited():
    jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NSJ9.c2lnbmF0dXJlLXNpZ25hdHVyZQ"
    found = wsgi(target=f"/verify/{jwt}/now", HTTP_X_REQUEST_ID="4111111111111111")
    assert found["path"].startswith("/verify/")
    assert "eyJ" not in repr(found)
    assert "4111" not in repr(found)
    entry = wsgi(frametap.current_request, "/" + "x" * 10**6).entries["@request.path"]
    assert entry.omitted
    assert entry.length == 10**6 + 1
    with frametap.Config(redact_names=["request_id"]):
        assert "r-12345" not in repr(wsgi(HTTP_X_REQUEST_ID="r-12345"))


@pytest.mark.parametrize("template", ["/r/<token>/confirm", "/r/{token:path}", "/r/<str:token>"])
def test_a_route_says_which_part_of_the_path_is_secret(template):
    def fields(route):
        flask = SimpleNamespace(url_rule=SimpleNamespace(rule=route), view_args={"token": "k3j9x"})
        return wsgi(target="/r/k3j9x/confirm", **{"werkzeug.request": flask})

    assert fields(template) == {"method": "GET", "route": template, "path": "/r/<redacted>/confirm"}
    assert "4111" not in fields(f"/4111111111111111{template}")["route"]


def test_no_application_code_runs():
    calls = []

    class Nosy(dict):
        def __getattribute__(self, name):
            calls.append(name)

        __getitem__ = __getattribute__

    def application(environ, start_response):
        return request()

    environ = Nosy({"REQUEST_METHOD": "PUT", "werkzeug.request": Nosy()})
    assert application(environ, None) == {"method": "PUT"}
    assert calls == []


def test_the_innermost_request_wins_and_lookalikes_do_not_count():
    def lookalike(environ, scope):
        return path()

    other = {"REQUEST_METHOD": "GET", "PATH_INFO": "/other", "type": "http", "path": "/other"}
    assert wsgi(lambda: wsgi(path, "/inner"), "/outer") == "/inner"
    assert wsgi(lambda: lookalike(other, other)) == "/a"
    assert lookalike(other, other) is None


def test_depth_limit():
    def down(depth):
        return down(depth - 1) if depth else path()

    def deep():
        found.extend(wsgi(lambda: down(depth)) for depth in (8000, 8200))

    found, limit, size = [], sys.getrecursionlimit(), threading.stack_size(64 << 20)
    sys.setrecursionlimit(10_000)
    try:
        thread = threading.Thread(target=deep)
        thread.start()
        thread.join()
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(size)
    assert found == ["/a", None]


async def by_gather():
    return (await asyncio.gather(later(), later()))[1]


async def by_wait():
    done, _ = await asyncio.wait([asyncio.create_task(later())])
    return done.pop().result()


async def by_group(make_group):
    found = []

    async def child():
        found.append(await later())

    async with make_group() as group:
        group.start_soon(child) if hasattr(group, "start_soon") else group.create_task(child())
    return found[0]


async def by_async_generator():
    async def rows():
        yield await asyncio.create_task(later())

    [found] = [row async for row in rows()]
    return found


async def by_thread(run):
    """The job looks once its caller is surely waiting."""
    loop, waiting = asyncio.get_running_loop(), threading.Event()

    def job():
        loop.call_soon_threadsafe(waiting.set)
        waiting.wait()
        return path()

    return await run(job)


WAYS = {
    "create_task": lambda: asyncio.create_task(later()),
    "gather": by_gather,
    "nested": lambda: asyncio.shield(asyncio.wait_for(by_gather(), 60)),
    "wait": by_wait,
    "async_generator": by_async_generator,
    "anyio_group": lambda: by_group(anyio.create_task_group),
    "to_thread": lambda: by_thread(asyncio.to_thread),
    "anyio_thread": lambda: asyncio.create_task(by_thread(anyio.to_thread.run_sync)),
}
if sys.version_info >= (3, 11):
    WAYS["task_group"] = lambda: by_group(asyncio.TaskGroup)


@pytest.mark.parametrize("way", WAYS)
def test_work_that_a_handler_waits_for(way):
    async def main():
        return await asyncio.gather(*(asgi(WAYS[way], target) for target in targets))

    targets = [f"/{n}" for n in range(8)]
    assert asyncio.run(main()) == targets


@pytest.mark.parametrize("way", ["gather", "wait"])
def test_a_loop_inside_a_wsgi_handler(way):
    assert wsgi(lambda: asyncio.run(WAYS[way]())) == "/a"


def test_a_task_that_outlives_its_request_has_none():
    async def spawn():
        return [asyncio.create_task(later())]

    async def main():
        [task] = await asgi(spawn)
        await asgi(lambda: asyncio.sleep(0.01), "/b")
        return task.result()

    assert asyncio.run(main()) is None


def test_a_task_left_on_a_loop_is_not_the_next_requests():
    loop = asyncio.new_event_loop()
    left = wsgi(lambda: loop.create_task(later()))
    wsgi(lambda: loop.run_until_complete(asyncio.sleep(0.01)), "/b")
    loop.close()
    assert left.result() is None


def test_a_task_that_two_requests_await_has_none():
    async def main():
        shared = asyncio.create_task(later())
        return await asyncio.gather(asgi(lambda: shared), asgi(lambda: shared, "/b"))

    assert asyncio.run(main()) == [None, None]


def test_a_connections_own_tasks_are_not_its_requests():
    found = []

    async def ping():
        found.append(await later())

    async def connection():
        async with anyio.create_task_group() as group:
            group.start_soon(ping)
            await asgi(lambda: asyncio.sleep(0.01))

    asyncio.run(connection())
    assert found == [None]


def test_tasks_that_await_each_other():
    async def main():
        ring = asyncio.get_running_loop().create_future()

        async def first():
            await asyncio.wait([tasks[1], ring], return_when=asyncio.FIRST_COMPLETED)

        async def second():
            await asyncio.wait([tasks[0], tasks[2]], return_when=asyncio.FIRST_COMPLETED)

        tasks = [asyncio.create_task(step) for step in (first(), second(), later())]
        await asyncio.sleep(0.01)
        return tasks[2].result()

    assert asyncio.run(main()) is None


def test_tags_do_not_pass_to_the_next_request_on_a_connection():
    async def first():
        with frametap.tag(tenant="acme"):
            # As a server does that resumes reading from inside `receive()`.
            following = asyncio.create_task(asgi(lambda: later(request), "/b"))
            child = asyncio.create_task(later(request))
        return await child, await following

    async def main():
        with frametap.tag(region="eu"):
            return await asgi(first)

    own, following = asyncio.run(main())
    assert own == {"method": "GET", "path": "/a", "tags['region']": "eu", "tags['tenant']": "acme"}
    assert following == {"method": "GET", "path": "/b"}


@pytest.mark.parametrize(
    "collect",
    [
        lambda pool, job: pool.submit(job).result(),
        lambda pool, job: list(pool.map(job, range(2)))[1],
        lambda pool, job: concurrent.futures.wait([pool.submit(job)]).done.pop().result(),
        lambda pool, job: next(concurrent.futures.as_completed([pool.submit(job)])).result(),
    ],
    ids=["result", "map", "wait", "as_completed"],
)
def test_a_job_that_a_thread_waits_for(collect):
    def job(*_):
        for _ in range(5000):  # Its caller may not have begun to wait.
            if found := path():
                return found
            threading.Event().wait(0.001)
        return None

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for target in ("/a", "/b", "/c"):
            assert wsgi(lambda: collect(pool, job), target) == target


def test_a_job_that_outlives_its_request_has_none():
    go, done = threading.Event(), threading.Event()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        job = wsgi(lambda: pool.submit(lambda: (go.wait(), path(), done.set())[1]))
        wsgi(lambda: (go.set(), done.wait()), "/b")
    assert job.result() is None


def test_a_response_streamed_by_wsgiref():
    def application(environ, start_response):
        start_response("200 OK", [])
        return (path().encode() for _ in range(1))

    out, environ = io.BytesIO(), {"PATH_INFO": "/a"}
    wsgiref.util.setup_testing_defaults(environ)
    wsgiref.handlers.SimpleHandler(io.BytesIO(), out, sys.stderr, environ).run(application)
    assert out.getvalue().endswith(b"\r\n\r\n/a")
