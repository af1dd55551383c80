"""What a capture shows of each kind of value, and its limits."""

import array
import collections
import datetime
import enum
import functools
import io
import math
import os
import pathlib
import random
import sys
import time
import types
import uuid
import zoneinfo
from dataclasses import dataclass
from decimal import Decimal

import pytest

from frametap import AccessKind, AccessPath, Config, OpaqueKey, capture

Point = collections.namedtuple("Point", "x y")
Color = enum.Enum("Color", "RED")
Level = enum.IntEnum("Level", "LOW")


class Plain:
    def __init__(self, **fields):
        for name, value in fields.items():
            setattr(self, name, value)


class Slotted:
    __slots__ = ("__hidden", "a", "unset")

    def __init__(self, a):
        self.a, self.__hidden = a, 2


@dataclass
class Order:
    id: int
    items: list


def shown(value):
    return capture(v=value).entries["v"].text


def test_values_are_listed_by_path():
    order = Order(7, [{"qty": 2, "ok": True, "gift": None, "kg": 1.5, "raw": b"\0"}])
    assert capture(order=order).values == {
        "order.id": 7,
        "order.items[0]['qty']": 2,
        "order.items[0]['ok']": True,
        "order.items[0]['gift']": None,
        "order.items[0]['kg']": 1.5,
        "order.items[0]['raw']": b"\0",
    }
    assert capture().values == {}
    with pytest.raises(TypeError, match="by name"):
        capture(order)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("it's\n\x1b", r"'it\'s\n\x1b'"),
        (1 - 2j, "complex('1.0-2.0j')"),
        (bytearray(b"ab"), "bytearray(b'ab')"),
        (memoryview(b"abc")[1:], "memoryview(b'bc')"),
        (memoryview(b"abc")[::2], "<memoryview, cut: unreadable>"),
        (io.BytesIO(b"ab"), "BytesIO(b'ab')"),
        (Decimal("1.50"), "Decimal('1.50')"),
        (Color.RED, "Color.RED"),
        (Level.LOW, "Level.LOW"),
        (Order, "<class Order>"),
        (os, "<module os>"),
        (len, "<function len>"),
        (Plain.__init__, "<function Plain.__init__>"),
        (Plain().__init__, "<method Plain.__init__>"),
        (object(), "<object>"),
        (iter([1]), "<list_iterator>"),
        ([], "<list, 0 items>"),
        (type("Name", (str,), {})("é"), "Name('é')"),
        (type("decimal.Decimal", (), {"__slots__": ()})(), "<Decimal, 0 fields>"),
    ],
)
def test_leaves(value, text):
    assert shown(value) == text


def test_standard_values_read_as_they_print():
    west = datetime.timezone(-datetime.timedelta(hours=3, minutes=30))
    moments = [
        datetime.datetime(2024, 2, 29, 1, 2, 3),
        datetime.datetime(1, 1, 1, 0, 0, 0, 40, west),
        datetime.date(2024, 1, 2),
        datetime.time(1, 2, 3, 4, datetime.timezone.utc),
    ]
    for moment in moments:
        assert capture(v=moment).values == {"v": moment.isoformat()}
    rng = random.Random(1)
    values = [
        *map(Decimal, ["0", "-0.00", "NaN", "sNaN", "-Infinity"]),
        *(Decimal(f"{rng.getrandbits(rng.choice([9, 130]))}e{n}") for n in range(-50, 5)),
        *(datetime.timedelta(seconds=seconds) for seconds in [0, -1, 86400.5, 1e6]),
        *(uuid.UUID(int=number) for number in [0, 2**128 - 1, rng.getrandbits(128)]),
        *(pathlib.Path(*parts) for parts in [(), ("/a//b/", "./é"), ("a", "/b"), ("..",)]),
    ]
    for value in values:
        assert capture(v=value).values == {"v": str(value)}


def test_a_zone_is_named_since_its_offset_takes_a_call():
    paris = datetime.datetime(2024, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
    assert capture(v=paris).values == {"v": "2024-01-02T00:00:00[Europe/Paris]"}


def test_containers_and_their_subclasses():
    class Tagged(list):
        def __iter__(self):
            raise AssertionError

    tagged = Tagged([1])
    tagged.tag = 2
    queue = collections.deque(range(100), maxlen=3)
    queue.extendleft(range(70))
    removed = {1, 2}
    removed.remove(1)
    for value, expected in [
        (tagged, {"v[0]": 1, "v.tag": 2}),
        (queue, {"v[0]": 69, "v[1]": 68, "v[2]": 67}),
        (removed, {"v[0]": 2}),
        (frozenset("a"), {"v[0]": "a"}),
        (Point(1, 2), {"v.x": 1, "v.y": 2}),
        (collections.OrderedDict(a=1), {"v['a']": 1}),
        (collections.Counter("aa"), {"v['a']": 2}),
        (collections.defaultdict(int, a=1), {"v['a']": 1}),
        (types.MappingProxyType({"a": 1}), {"v['a']": 1}),
        (types.SimpleNamespace(a=1), {"v.a": 1}),
        (Slotted(1), {"v.a": 1, "v._Slotted__hidden": 2}),
        (array.array("d", [1, 2]), {"v.shape[0]": 2, "v.dtype": "d"}),
    ]:
        assert capture(v=value).values == expected
    assert capture(v=time.gmtime(0)).values["v.tm_year"] == 1970
    assert capture(v=functools.partial(len, 3)).values["v.args[0]"] == 3
    with Config(max_items=200):
        assert list(capture(v=collections.deque(range(200))).values.values()) == list(range(200))


if sys.version_info >= (3, 15):

    def test_frozendict():
        assert capture(v=frozendict(a=1)).values == {"v['a']": 1}  # noqa: F821


def test_attributes_in_every_layout():
    class Grows:
        pass

    objects = [Grows() for _ in range(60)]
    for count, instance in enumerate(objects):
        for i in range(count % 45 + 2):
            setattr(instance, f"f{i}", i)
        del instance.f0
        if count % 3 == 0:
            vars(instance)
    for instance in objects:
        values = capture(v=instance).values
        assert values == {f"v.{name}": value for name, value in vars(instance).items()}
        assert len(capture(v=vars(instance)).values) == len(values)


def test_exceptions_have_their_causes():
    error = OSError(2, "gone")
    error.__cause__ = KeyError("weight_g")
    error.__cause__.__context__ = ValueError(3)
    values = capture(**{"@exception": error}).values
    assert values["@exception.errno"] == 2
    assert values["@exception.__cause__.args[0]"] == "weight_g"
    assert values["@exception.__cause__.__context__.args[0]"] == 3


def test_keys():
    keys = [1, None, 1.5, b"\xff", (1, "é"), "a b", Color.RED, "k" * 300]
    assert list(capture(v=dict.fromkeys(keys)).values) == [
        *("v[key=1]", "v[key=None]", "v[key=1.5]", r"v[key=b'\xff']", "v[key=(1, 'é')]"),
        *("v['a b']", "v[<Color #6>]", "v[<str #7>]"),
    ]


def test_odd_values_leave_the_rest_intact():
    cycle = [1]
    cycle.append(cycle)
    whole = {"lone": "a\ud800", "nul": "a\0b", "file": os.fsdecode(b"\xff.txt"), "big": -(2**64)}
    snap = capture(**whole, huge=2**19000, nan=math.nan, cycle=cycle, last=1)
    assert {name: snap.values[name] for name in whole} == whole
    assert snap.values["huge"].startswith(hex(2**19000)[:200])
    assert snap.entries["huge"].omitted == "max_string"
    assert math.isnan(snap.values["nan"])
    assert snap.entries["cycle[1]"].omitted == "cycle"
    assert snap.values["last"] == 1
    assert all(entry.text.isprintable() for entry in snap.entries.values())


def test_a_gigabyte_is_cut_and_keeps_its_length():
    entry = capture(v="x" * 2**30).entries["v"]
    assert (entry.length, entry.omitted) == (2**30, "max_string")
    assert entry.value == "x" * 256 + f"... <{2**30} characters, cut: max_string>"


@pytest.mark.parametrize("character", "xé€🎂")
@pytest.mark.parametrize("limit", [9, 256, 5000])
def test_strings_are_cut_between_characters(character, limit):
    fits = limit // len(character.encode())
    with Config(max_string=limit):
        values = capture(whole=character * fits, cut=character * (fits + 1), long=character * 9999)
    assert values.values == {
        "whole": character * fits,
        "cut": character * fits + f"... <{fits + 1} characters, cut: max_string>",
        "long": character * fits + "... <9999 characters, cut: max_string>",
    }


def test_each_omission_has_its_reason_and_the_true_length():
    with Config(depth=1, max_items=2):
        snap = capture(deep=[[1, 2, 3], []], wide=[*range(1000)], fat=Plain(a=1, b=2, c=3))
    assert snap.values == {
        "deep[0]": "<list, 3 items, cut: depth>",
        "deep[1]": "<list, 0 items>",
        "wide": "<list, 1000 items, cut: max_items>",
        "wide[0]": 0,
        "wide[1]": 1,
        "fat": "<Plain, 3 fields, cut: max_items>",
        "fat.a": 1,
        "fat.b": 2,
    }


def test_the_default_depth_is_five():
    assert capture(v=[[[[[1]]]]]).values == {"v[0][0][0][0][0]": 1}
    assert capture(v=[[[[[[1]]]]]]).entries["v[0][0][0][0][0]"].omitted == "depth"


def test_room_is_shared_fairly():
    big = [["x" * 100] * 50] * 50
    with Config(max_size=8000):
        snap = capture(a=big, medium=["y" * 100] * 10, b=Plain(first=big, last=5), small=1)
    assert 7000 < snap.size <= 8000
    assert (snap.values["small"], snap.values["b.last"]) == (1, 5)
    assert snap.values["medium[9]"] == "y" * 100
    counts = collections.Counter(path[0] for path in snap.values)
    assert 0.7 < counts["a"] / counts["b"] < 1.4
    assert (snap.entries["a"].omitted, snap.entries["a"].length) == ("max_size", 50)


def test_roots_that_do_not_fit_are_counted():
    with Config(max_size=256):
        snap = capture(**{f"local_{i}": i for i in range(300)})
    assert (snap.entries[""].length, snap.entries[""].omitted) == (300, "max_size")
    assert snap.values["local_0"] == 0


def test_a_named_path_reaches_past_depth_and_items():
    order = Plain(items=[Plain(sku=[i], qty=i) for i in range(3)], rows=[*range(500)], other=[1])
    with Config(depth=1, capture=["order.items[*].sku", "order.rows[-1]", "order.rows[400]"]):
        values = capture(order=order).values
    assert [values[f"order.items[{i}].sku[0]"] for i in range(3)] == [0, 1, 2]
    assert values["order.items[0]"] == "<Plain, 2 fields, cut: depth>"
    assert (values["order.rows[400]"], values["order.rows[499]"]) == (400, 499)
    assert "order.other[0]" not in values


def test_a_named_path_gets_room_before_its_siblings():
    value = {"noise": [["x" * 200] * 50] * 50, "wanted": ["y" * 100] * 15}
    with Config(max_size=4096, capture=["v.wanted"]):
        assert capture(v=value).values["v['wanted'][14]"] == "y" * 100


def test_a_path_cannot_nest_deeper_than_the_encoding():
    value = []
    for _ in range(200):
        value = [value]
    with Config(capture=["v" + "[0]" * 150]):
        assert capture(v=value).values == {"v" + "[0]" * 63: "<list, 1 item, cut: depth>"}


def generate(rng, made, depth):
    if depth == 0 or rng.random() < 0.25:
        text = "".join(rng.choices("xyz'\"\\\0é€🎂\ud800", k=rng.choice([0, 3, 80])))
        scalars = [None, True, rng.getrandbits(rng.choice([7, 40, 90])), rng.random(), text]
        return rng.choice([*scalars, text.encode("utf-8", "replace"), *made[-2:]])
    items = [generate(rng, made, depth - 1) for _ in range(rng.randrange(6))]
    keys = [rng.choice([f"n{i}", f"é {i}", i, (i, "x"), i + 0.5, frozenset([i])]) for i in range(6)]
    value = rng.choice(
        [
            items,
            tuple(items),
            collections.deque(items),
            dict(zip(keys, items)),
            set(keys[: len(items)]),
            Plain(**{f"{key}x": item for key, item in zip(keys, items)}),
            Slotted(items),
            Point(items, 0),
            ValueError(*items),
        ]
    )
    if value is items and rng.random() < 0.3:
        items.append([items])
    made.append(value)
    return value


def follow(value, step):
    if step.kind is AccessKind.ATTR:
        return getattr(value, step.key)
    if isinstance(step.key, OpaqueKey):
        return [*value.values()][step.key.position]
    return [*value][step.key] if step.kind is AccessKind.ARRAY_ITEM else value[step.key]


@pytest.mark.parametrize("seed", range(4))
def test_every_captured_path_leads_to_its_value(seed):
    rng = random.Random(seed)
    for _ in range(60):
        made = []
        roots = {name: generate(rng, made, 4) for name in "abc"}
        limits = {"depth": [1, 3, 9], "max_items": [2, 50], "max_size": [700, 3000, 50_000]}
        config = Config(
            max_string=64, **{name: rng.choice(among) for name, among in limits.items()}
        )
        with config:
            snap = capture(**roots)
        assert snap.size <= config.max_size
        paths = {AccessPath.parse(text): entry for text, entry in snap.entries.items()}
        assert [*map(str, paths)] == [*snap.entries]
        children = collections.Counter(path.parent for path in paths)
        assert children[AccessPath.root()] == 3
        for path, entry in paths.items():
            value = functools.reduce(follow, path.to_steps(), types.SimpleNamespace(**roots))
            assert (entry.type_name, entry.redacted) == (type(value).__name__, None)
            if entry.length is not None and hasattr(value, "__len__"):
                assert entry.length == len(value)
            if not isinstance(value, (str, bytes, int, float, type(None))):
                assert entry.omitted or children[path] == entry.length
            elif not entry.omitted:
                assert entry.value == value
            elif isinstance(value, str):
                kept = entry.value.partition("... <")[0]
                assert value.replace("\ud800", r"\ud800").startswith(kept)
