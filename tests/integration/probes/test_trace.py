"""`trace` gives the call tree under one call, and nobody else's calls."""

import http.client
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import eventually

MS = 1_000_000


def tree(row, field="calls"):
    """By path from the traced call, with modules left off."""
    paths = {None: ""}
    for node in row["trace"]:
        name = node["function"].removeprefix("__main__.")
        paths[node["id"]] = f"{paths[node['parent']]}/{name}"
    return {paths[node["id"]]: node[field] for node in row["trace"]}


def test_repeated_calls_are_folded_and_other_threads_left_out(home):
    source = """
        import threading, time
        def leaf(): pass
        def fails(): raise KeyError
        def items(): yield leaf(); yield leaf()
        def slow(pause): time.sleep(pause)
        def request(pause):
            for _ in range(100): leaf()
            for _ in items(): pass
            try: fails()
            except KeyError: slow(pause)
        def noise():
            while True: leaf(); time.sleep(0.001)
        threading.Thread(target=noise, daemon=True).start()
    """
    console = home.console(source)
    home.arm("trace", "__main__.request", "--over", "150ms")
    console.run("request(0), request(0.2), request(0)")
    [row] = home.hits(1)
    assert row["values"]["pause"] == 0.2
    assert tree(row) == {
        "/request": 1,
        "/request/leaf": 100,
        "/request/items": 1,
        "/request/items/leaf": 2,
        "/request/fails": 1,
        "/request/slow": 1,
    }
    assert tree(row, "errors")["/request/fails"] == 1
    assert 200 * MS <= tree(row, "total_ns")["/request/slow"] <= row["duration_ns"]


def test_c_calls_are_optional(home):
    console = home.console(
        "def key(n): return n\ndef fill(box): box.append(sorted([2, 1], key=key))"
    )
    home.arm("trace", "__main__.fill", "--c-calls")
    console.run("fill([])")
    assert tree(home.hits(1)[0]) == {
        "/fill": 1,
        "/fill/builtins.sorted": 1,
        "/fill/builtins.sorted/key": 2,
        "/fill/list.append": 1,
    }


def test_a_deep_recursion_is_one_trace(home):
    console = home.console("def descend(n): return n and descend(n - 1)")
    home.arm("trace", "__main__.descend")
    console.run("descend(500)")
    assert [node["depth"] for node in home.hits(1)[0]["trace"]] == [*range(501)]


def test_overlapping_coroutines_are_followed_across_await(home):
    source = """
        import asyncio, time
        def compute(): time.sleep(0.01)
        async def query(): await asyncio.sleep(0.05)
        async def request(rounds):
            for _ in range(rounds):
                await query()
                compute()
        async def main(): await asyncio.gather(request(2), request(3))
    """
    console = home.console(source)
    home.arm("trace", "__main__.request")
    console.run("asyncio.run(main())")
    for row in home.hits(2):
        rounds = row["values"]["rounds"]
        calls, running, awaited = (
            tree(row, field) for field in ("calls", "total_ns", "awaited_ns")
        )
        assert (calls["/request"], calls["/request/query"], calls["/request/compute"]) == (
            1,
            rounds,
            rounds,
        )
        assert awaited["/request/query"] >= rounds * 49 * MS
        assert running["/request"] >= running["/request/compute"] >= rounds * 10 * MS
        assert abs(running["/request"] + awaited["/request"] - row["duration_ns"]) < MS


def test_greenlets_are_kept_apart(home):
    source = """
        import greenlet
        hub = greenlet.getcurrent()
        def step(): hub.switch()
        def request(rounds):
            for _ in range(rounds): step()
        def main():
            running = [greenlet.greenlet(lambda n=n: request(n)) for n in (2, 3, 4)]
            while running := [each for each in running if not each.dead]:
                for each in running: each.switch()
    """
    console = home.console(source)
    home.arm("trace", "__main__.request")
    console.run("main()")
    assert [tree(row) for row in home.hits(3)] == [
        {"/request": 1, "/request/step": n} for n in (2, 3, 4)
    ]


@pytest.mark.once
def test_concurrent_requests_under_gunicorn_with_gevent(home):
    source = """
        import gevent
        def wait(): gevent.sleep(0.02)
        def handle(rounds):
            for _ in range(rounds): wait()
        def app(environ, respond):
            handle(int(environ["PATH_INFO"][1:]))
            respond("200 OK", [])
            return []
    """
    home.script(source)
    _, port = home.serve("-k", "gevent", flags=["--calls", "all"], cwd=home.folder)

    def get(rounds):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", f"/{rounds}", headers={"X-Request-Id": f"r-{rounds}"})
        return connection.getresponse().status

    assert get(0) == 200
    eventually(lambda: len(home.ask("ps")) == 2)
    home.arm("trace", "app.handle")
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(get, range(2, 10))) == {200}
    for row in home.hits(8):
        rounds = row["values"]["rounds"]
        assert row["values"]["@request.request_id"] == f"r-{rounds}"
        assert tree(row)["/app.handle/app.wait"] == rounds
    eventually(lambda: home.calls("app.wait") == sum(range(2, 10)))
    assert [
        node["calls"] for node in home.ask("flame", "app") if node["function"] == "app.wait"
    ] == [44]
