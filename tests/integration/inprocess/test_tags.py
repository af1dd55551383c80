"""`frametap.tag`."""

import asyncio
import contextvars
import gc
import inspect
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import greenlet
import pytest

import frametap
from frametap import tag


def tags():
    prefix = "@request.tags['"
    return {path[len(prefix) : -2]: v for path, v in frametap.current_request().values.items()}


def test_nothing_outside_a_request_or_tag():
    with tag():
        assert frametap.current_request().size == 0
    assert frametap.current_request().values == {}


def test_nested_tags_merge_and_the_inner_wins():
    with tag(tenant="acme", plan="free"):
        with pytest.raises(KeyError), tag(plan="gold", self=1):
            assert tags() == {"tenant": "acme", "plan": "gold", "self": 1}
            raise KeyError
        assert frametap.current_request().values == {
            "@request.tags['tenant']": "acme",
            "@request.tags['plan']": "free",
        }
    assert tags() == {}


def test_tags_are_redacted_and_limited():
    with tag(password="hunter2-x", note="said hunter2-x", long="x" * 5000):
        assert "hunter2" not in repr(frametap.current_request().entries)
        assert frametap.current_request().entries["@request.tags['long']"].omitted
    with tag(**{f"t{i}": "v" * 50 for i in range(40)}), frametap.Config(max_size=256):
        captured = frametap.current_request()
    assert 0 < captured.size <= 256
    assert captured.entries["@request.tags"].omitted


def test_tasks_keep_their_own_tags_and_pass_them_on():
    async def later():
        await asyncio.sleep(0)
        return tags()

    async def serve(name):
        with tag(tenant=name):
            child = asyncio.create_task(later())
            own = [await later(), await asyncio.to_thread(tags)]
        return [*own, await child, tags()]

    async def main():
        return await asyncio.gather(serve("a"), serve("b"))

    assert asyncio.run(main()) == [[{"tenant": name}] * 3 + [{}] for name in "ab"]


def test_a_thread_does_not_keep_the_tags_it_was_started_under():
    async def in_task():
        return tags()

    def with_own():
        with tag(own=1):
            return tags()

    with ThreadPoolExecutor(1) as pool:
        with tag(tenant="acme"):
            assert pool.submit(tags).result() == {}
        assert pool.submit(with_own).result() == {"own": 1}
        assert pool.submit(asyncio.run, in_task()).result() == {}


def test_threads_share_one_tag_object():
    shared, barrier = tag(shared=1), threading.Barrier(4)

    def work(number):
        with shared, tag(number=number), shared:
            barrier.wait()
            return tags()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{"shared": 1, "number": n} for n in range(4)]


def test_greenlets_stay_apart():
    def other():
        with tag(who="other"):
            main.switch(tags())

    main, child = greenlet.getcurrent(), greenlet.greenlet(other)
    with tag(main=True):
        assert child.switch() == {"who": "other"}
        assert tags() == {"main": True}
    child.switch()


def test_leaving_out_of_order_or_in_another_context():
    def steps(**values):
        with tag(**values):
            yield

    first, second, third = steps(a=1), steps(b=2), steps(c=3)
    next(first), next(second), contextvars.copy_context().run(next, third)
    first.close(), third.close()
    assert tags() == {"b": 2}
    second.close()
    assert tags() == {}


def test_decorator():
    @tag(kind="sync")
    def plain(x):
        return x, tags()

    @tag(kind="async")
    async def coroutine(x):
        await asyncio.sleep(0)
        return x, tags()

    assert plain(x=1) == (1, {"kind": "sync"})
    assert asyncio.run(coroutine(2)) == (2, {"kind": "async"})
    assert inspect.iscoroutinefunction(coroutine)
    assert plain.__name__ == "plain"
    with pytest.raises(TypeError, match="generator"):
        tag(a=1)(lambda: (yield))


def test_a_value_is_released_with_its_block():
    class Tenant:
        pass

    tenant = Tenant()
    alive = weakref.ref(tenant)
    with tag(tenant=tenant):
        assert frametap.current_request().size
    del tenant
    gc.collect()
    assert alive() is None
