"""Calls functions in every way that CPython has a fast path for, cold and warm.

Each function counts its own calls. Prints the counts, by qualified name, as JSON.
"""

import collections
import dataclasses
import functools
import json
import sys

ROUNDS = int(sys.argv[1])
seen = collections.Counter()


def plain(a):
    seen["plain"] += 1


def defaults(a, b=1):
    seen["defaults"] += 1


def keywords(a, *, b):
    seen["keywords"] += 1


def star(*args, **kwargs):
    seen["star"] += 1


def from_c(value):
    seen["from_c"] += 1
    return value


def generator():
    seen["generator"] += 1
    yield 1
    yield 2


def delegating():
    seen["delegating"] += 1
    yield from generator()


def abandoned():
    seen["abandoned"] += 1
    try:
        yield 1
    finally:
        plain(0)


def never_started():
    seen["never_started"] += 1
    yield


class Pause:
    def __await__(self):
        seen["Pause.__await__"] += 1
        yield


async def inner():
    seen["inner"] += 1
    await Pause()


async def stream():
    seen["stream"] += 1
    yield 1
    await Pause()
    yield 2


async def outer():
    seen["outer"] += 1
    await inner()
    async for _ in stream():
        pass


def fails():
    seen["fails"] += 1
    raise KeyError


def decorate(function):
    seen["decorate"] += 1

    @functools.wraps(function)
    def wrapper():
        seen["decorate.<locals>.wrapper"] += 1
        return function()

    return wrapper


class Thing:
    def __init__(self, value):
        seen["Thing.__init__"] += 1
        self.value = value

    def __del__(self):
        seen["Thing.__del__"] += 1

    def method(self):
        seen["Thing.method"] += 1

    def bound(self):
        seen["Thing.bound"] += 1

    @classmethod
    def of_class(cls):
        seen["Thing.of_class"] += 1

    @staticmethod
    @decorate
    def static():
        seen["Thing.static"] += 1

    @property
    def size(self):
        seen["Thing.size"] += 1

    def __getitem__(self, key):
        seen["Thing.__getitem__"] += 1

    def __call__(self):
        seen["Thing.__call__"] += 1

    def __enter__(self):
        seen["Thing.__enter__"] += 1

    def __exit__(self, *details):
        seen["Thing.__exit__"] += 1


class Watchful:
    def __getattribute__(self, name):
        seen["Watchful.__getattribute__"] += 1


@dataclasses.dataclass
class Point:
    x: int

    def __post_init__(self):
        seen["Point.__post_init__"] += 1


def owner():
    seen["owner"] += 1
    thing = Thing(0)  # Its destructor runs as this frame is popped.


def main():
    thing, watchful = Thing(0), Watchful()
    bound = thing.bound
    for number in range(ROUNDS):
        plain(1)
        defaults(1)
        keywords(1, b=2)
        star(*(1, 2), **{"c": 3})  # noqa: PIE804
        thing.method()
        bound()
        Thing.of_class()
        Thing.static()
        thing.size
        thing[number]
        thing()
        watchful.anything
        Point(number)
        owner()
        with thing:
            sorted([2, 1], key=from_c)
        for _ in generator():
            pass
        for _ in delegating():
            pass
        next(abandoned())
        never_started().close()
        for _ in outer().__await__():
            pass
        try:  # noqa: SIM105
            fails()
        except KeyError:
            pass


def late_class():
    """A class whose first use is at a call site that is already warm."""
    for number in range(3000):
        if number == 2000:

            class Late:
                def __init__(self):
                    seen["late_class.<locals>.Late.__init__"] += 1

                def __getitem__(self, key):
                    seen["late_class.<locals>.Late.__getitem__"] += 1

        if number >= 2000:
            Late()[0]


main()
late_class()
print(json.dumps(seen))
