import collections
import datetime
import decimal
import io
import re
import types
from dataclasses import dataclass

import numpy
import pytest

from frametap import Config, capture, diff, first_mismatch

NAN = float("nan")
Point = collections.namedtuple("Point", "x y")


class Plain:
    def __init__(self, **fields):
        vars(self).update(fields)


@dataclass
class Slotted:
    __slots__ = ("x",)
    x: object


def texts(pairs):
    return [(str(a), str(b)) for a, b in pairs]


STRUCTURES = [
    ([1, 2, 3], [1, 3], ("[1]", "[1]")),
    ([1, 2, 3], [1, 2], ("[2]", "[2]?")),
    ([1], [1, 2], ("[1]?", "[1]")),
    ({"a": 1, "b": 2}, {"a": 1}, ("['b']", "['b']?")),
    ({"a": 1}, {"b": 2, "a": 1}, ("['b']?", "['b']")),
    ({"a": 1, "b": [2]}, {"b": [2], "a": 1}, None),
    ({1: [0]}, {1: [1]}, ("[key=1][0]", "[key=1][0]")),
    (Plain(x=1), Plain(), (".x", ".x?")),
    (Slotted([1]), Slotted([2]), (".x[0]", ".x[0]")),
    (Point(1, 2), Point(1, 3), (".y", ".y")),
    (KeyError("a"), KeyError("b"), (".args[0]", ".args[0]")),
    (types.MappingProxyType({"a": 1}), types.MappingProxyType({"a": 2}), ("['a']", "['a']")),
    (NAN, float("nan"), None),
    (decimal.Decimal("NaN"), decimal.Decimal("NaN"), None),
    (1, 1.0, ("", "")),
    (1, True, ("", "")),
    ([1], (1,), ("", "")),
    ({0, 8}, {8, 0}, None),
    ({0, 8}, {0, 9}, ("", "")),
    (io.BytesIO(b"a"), io.BytesIO(b"a"), None),
    (datetime.date(2024, 1, 1), datetime.date(2024, 1, 2), ("", "")),
    (numpy.zeros(2), numpy.zeros(3), (".shape", ".shape")),
]


@pytest.mark.parametrize(("a", "b", "expected"), STRUCTURES)
def test_first_mismatch(a, b, expected):
    found = first_mismatch(a, b)
    assert (found and texts([found])[0]) == (expected and tuple(p.lstrip(".") for p in expected))


@pytest.mark.parametrize(("a", "b", "expected"), STRUCTURES[:-1])
def test_captures_differ_where_their_values_do(a, b, expected):
    found = first_mismatch(capture(v=a), capture(v=b))
    assert (found and texts([found])[0]) == (expected and tuple("v" + p for p in expected))


def test_state_that_no_field_shows_is_compared():
    assert first_mismatch(range(3), range(3)) is None
    assert first_mismatch(range(3), range(4))
    assert first_mismatch(re.compile("a"), re.compile("b"))
    assert first_mismatch(object(), object())
    assert texts(diff(numpy.eye(2), numpy.ones((2, 2)))) == [("[0][1]",) * 2, ("[1][0]",) * 2]


def test_diff_gives_all_of_them_depth_first():
    a = {"x": [1, {"y": 2}], "gone": 0, "z": 3}
    b = {"new": 0, "z": 4, "x": [0, {"y": 3}, 5]}
    assert [path for path, _ in texts(diff(a, b))] == [
        "['x'][0]",
        "['x'][1]['y']",
        "['x'][2]?",
        "['gone']",
        "['z']",
        "['new']?",
    ]
    assert diff(a, a) == []


def test_a_key_that_is_no_literal_shows_its_type_and_position():
    key = frozenset()
    assert texts(diff({0: 0, key: 1}, {0: 0, key: 2})) == [("[<frozenset #1>]",) * 2]


def test_cycles_end():
    def clique(last):
        nodes = [[] for _ in range(30)]
        for node in nodes:
            node.extend(nodes)
        nodes[-1].append(last)
        return nodes[0]

    assert first_mismatch(clique(1), clique(1)) is None
    assert len(diff(clique(1), clique(2))) == 1


def test_shared_parts():
    def doubled(leaf, times):
        for _ in range(times):
            leaf = [leaf, leaf]
        return leaf

    assert first_mismatch(doubled([1], 200), doubled([1], 200)) is None
    assert len(diff(doubled([1], 3), doubled([2], 3))) == 8
    with pytest.raises(ValueError, match="1,000,000"):
        diff(doubled([1], 200), doubled([2], 200))


def test_differences_past_the_capture_limits_are_found():
    a, b = [0] * 10_000 + ["x" * 10_000], [0] * 10_000 + ["x" * 9_999 + "y"]
    for _ in range(50_000):
        a, b = [a], [b]
    path, _ = first_mismatch(a, b)
    assert (path.depth, path.step.key) == (50_001, 10_000)


def test_a_comparison_that_raises_or_changes_its_container_is_safe():
    class Meddler(int):
        __hash__ = None

        def __eq__(self, other):
            a.clear()
            raise ZeroDivisionError

    a = [Meddler(1), [2]]
    with pytest.raises(ZeroDivisionError):
        diff(a, [Meddler(1), [3]])


def test_in_captures_what_was_cut_or_redacted_is_unknown():
    with Config(max_items=2, max_string=8, depth=1):
        a = capture(password="first", text="a" * 9, wide={"a": 1, "b": 2, "c": 3}, deep=[[1]], n=1)
        b = capture(password="other", text="b" * 9, wide={"c": 4, "a": 1, "b": 2}, deep=[[2]], n=2)
    assert texts(diff(a, b)) == [("n", "n")]
