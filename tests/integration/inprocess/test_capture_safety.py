"""A capture runs no application code, keeps nothing and changes nothing."""

import collections
import datetime
import gc
import io
import sys
import threading
import weakref

import pytest

from frametap import Config, capture

TRAPPED = [
    "repr",
    "str",
    "getattr",
    "getattribute",
    "eq",
    "hash",
    "len",
    "iter",
    "getitem",
    "bool",
    "index",
    "float",
    "format",
]


@pytest.mark.parametrize(
    ("base", "arguments"),
    [
        *((base, []) for base in (object, int, float, Exception, io.BytesIO)),
        *((base, ["ab"]) for base in (str, list, tuple, set, collections.deque)),
        (bytes, [b"ab"]),
        (dict, [{"a": 1}]),
        (datetime.date, [2024, 1, 2]),
    ],
)
def test_no_special_method_runs(base, arguments):
    calls = []

    def trap(*_):
        calls.append(1)
        return 0

    class Meta(type):
        __getattr__ = __instancecheck__ = trap

    namespace = {f"__{name}__": trap for name in TRAPPED}
    namespace.update(dict.fromkeys(["__class__", "__dict__", "_fields", "x"], property(trap)))
    value = Meta("Trapped", (base,), namespace)(*arguments)
    holder = {value: [value], "password": value}
    calls.clear()
    snap = capture(value=value, holder=holder)
    assert calls == []
    assert snap.entries["value"].type_name == "Trapped"
    del type(value).__getattribute__  # A stream's finalizer looks up `close`.


def test_self_in_a_half_run_init():
    class Proxy:
        def __init__(self):
            self.ready = False
            self.seen = capture(self=self).values

        def __getattr__(self, name):
            return getattr(self.target, name)

    assert Proxy().seen == {"self.ready": False}


def test_a_generator_is_not_advanced():
    numbers = (n for n in range(3))
    capture(numbers=numbers)
    assert list(numbers) == [0, 1, 2]


def test_a_captured_object_dies_at_once():
    class Thing:
        pass

    for name in ("thing", "password"):
        thing = Thing()
        thing.parts = [Thing()]
        references = [weakref.ref(thing), weakref.ref(thing.parts[0])]
        snap = capture(**{name: thing})
        del thing
        assert [reference() for reference in references] == [None, None]
        assert snap.entries[name].type_name == "Thing"


def test_objects_are_left_as_they_were():
    class Thing:
        def __init__(self):
            self.text = "é" * len(sys.argv) * 50

    def state():
        return [*map(id, gc.get_referents(thing))], sys.getsizeof(thing.text)

    thing = Thing()
    before = state()
    capture(thing=thing)
    assert state() == before


def test_a_small_stack_is_enough():
    value = "é password=hunter2"
    for _ in range(70):
        value = Exception(value)
    results = []

    def run():
        with Config(depth=32, capture=["v" + ".args[0]" * 20], redact_patterns=["a+b"]):
            results.append(capture(v=value).size)

    previous = threading.stack_size(128 * 1024)
    try:
        thread = threading.Thread(target=run)
        thread.start()
    finally:
        threading.stack_size(previous)
    thread.join()
    assert results[0] > 1000


def test_other_threads_may_change_everything():
    class Thing:
        __slots__ = ("__dict__", "slot")

    thing = Thing()
    shared = {"list": [], "dict": {}, "set": set(), "deque": collections.deque(), "thing": thing}
    shared.update(buffer=bytearray(), stream=io.BytesIO())
    stop = threading.Event()

    def change():
        while not stop.is_set():
            for n in range(40):
                shared["list"].append([f"v{n}"])
                shared["dict"][f"n{n}"] = {"inner": f"v{n}"}
                shared["set"].add(f"v{n}")
                shared["deque"].append(f"v{n}")
                shared["buffer"].extend(b"v" * 50)
                shared["stream"].write(b"v" * 50)
                thing.slot = [f"v{n}"]
                setattr(thing, f"n{n % 5}", [f"v{n}"])
            for name in ("list", "dict", "set", "deque", "buffer"):
                shared[name].clear()
            shared["stream"] = io.BytesIO()

    def read(seen):
        for _ in range(1500):
            entries = capture(shared=shared).entries.values()
            seen.update(entry.value for entry in entries if entry.type_name == "str")

    seen = set()
    threads = [threading.Thread(target=change), threading.Thread(target=read, args=[seen])]
    for thread in threads:
        thread.start()
    try:
        read(seen)
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert seen
    assert seen <= {f"v{n}" for n in range(40)}
