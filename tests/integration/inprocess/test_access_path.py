import copy
import pickle
import random

import pytest

from frametap import AccessKind, AccessPath, AccessStep, OpaqueKey

ROOT = AccessPath.root()


def test_kinds_have_fixed_numbers():
    assert [(kind.name, kind.value) for kind in AccessKind] == [
        ("ATTR", 0),
        ("ARRAY_ITEM", 1),
        ("MAP_ITEM", 2),
        ("ATTR_MISSING", 3),
        ("ARRAY_ITEM_MISSING", 4),
        ("MAP_ITEM_MISSING", 5),
    ]


def test_the_constructor_points_to_root():
    with pytest.raises(ValueError, match=r"root\(\)"):
        AccessPath()


def test_root():
    assert (ROOT.depth, ROOT.parent, ROOT.step, ROOT.to_steps(), str(ROOT)) == (
        0,
        None,
        None,
        [],
        "",
    )
    assert ROOT.is_prefix_of(ROOT)
    assert ROOT.is_prefix_of(ROOT.attr("a").array_item(1))


def test_every_kind_of_step():
    path = ROOT.attr("a").array_item(1).map_item("k")
    path = path.attr_missing("b").array_item_missing(2).map_item_missing(3)
    assert path.to_steps() == [
        AccessStep(kind, key) for kind, key in zip(AccessKind, ["a", 1, "k", "b", 2, 3])
    ]
    assert str(path) == "a[1]['k'].b?[2]?[key=3]?"
    assert (path.depth, path.parent.depth) == (6, 5)
    assert path.step.kind is AccessKind.MAP_ITEM_MISSING


def test_paths_are_immutable():
    path = ROOT.attr("a")
    path.attr("b")
    with pytest.raises(AttributeError):
        path.depth = 3
    assert str(path) == "a"
    assert pickle.loads(pickle.dumps(path)) == copy.deepcopy(path) == path


def test_prefixes():
    foo = ROOT.attr("foo")
    assert foo.is_prefix_of(foo)
    assert foo.is_prefix_of(foo.array_item(2))
    assert not foo.array_item(2).is_prefix_of(foo)
    assert not ROOT.attr("x").array_item(0).is_prefix_of(ROOT.attr("x").array_item(1))


def test_equality_is_of_kind_and_key():
    def paths():
        keys = [1, "1", 1.0, True, b"1", (1,), None, float("nan"), OpaqueKey("int", 1)]
        others = [ROOT.array_item(1), ROOT.array_item_missing(1), ROOT.attr("1"), ROOT]
        return [*map(ROOT.map_item, keys), *others]

    for i, a in enumerate(paths()):
        for j, b in enumerate(paths()):
            assert (a == b, a != b) == (i == j, i != j)
    assert list(map(hash, paths())) == list(map(hash, paths()))
    assert ROOT.attr("a") != "a"


def test_text():
    path = ROOT.attr("order").attr("items").array_item(3).map_item("dims")
    assert str(path) == "order.items[3]['dims']"
    assert AccessPath.parse('.order.items[3]["dims"]') == path
    assert eval(repr(path)) == path
    assert str(ROOT.attr("@return").map_item("total")) == "@return['total']"
    assert str(ROOT.attr("x").attr("a b")) == "x.'a b'"


def test_bad_input_is_refused_with_its_cause():
    with pytest.raises(ValueError, match=r"expected '\]' at column 4"):
        AccessPath.parse("a[1")
    for extend, key in [(ROOT.attr, 1), (ROOT.array_item, "1"), (ROOT.map_item, object())]:
        with pytest.raises(TypeError):
            extend(key)


def random_text(rng):
    return "".join(
        rng.choices("ab1_@ .[]'\"\\?*<#\0\n\x7fé\u202e\ud800\udc00\ufffd🎂", k=rng.randrange(5))
    )


def random_key(rng, depth=0):
    makers = [
        lambda: random_text(rng),
        lambda: rng.randbytes(rng.randrange(40)),
        lambda: rng.getrandbits(rng.choice([3, 63, 64, 900])) * rng.choice([1, -1]),
        lambda: rng.random() * 10.0 ** rng.randrange(-30, 30),
        lambda: rng.choice([None, True, False, -0.0, 5e-324, float("-inf"), float("nan")]),
        lambda: tuple(random_key(rng, depth + 1) for _ in range(rng.randrange(max(1, 3 - depth)))),
    ]
    return rng.choice(makers)()


def test_any_path_comes_back_from_its_text():
    rng = random.Random(1)
    for _ in range(3000):
        path, keys = ROOT, []
        for _ in range(rng.randrange(4)):
            method, key = rng.choice(
                [
                    ("attr", random_text(rng)),
                    ("array_item", rng.randrange(-5, 10**12)),
                    ("map_item", random_key(rng)),
                ]
            )
            path = getattr(path, method + rng.choice(["", "_missing"]))(key)
            keys.append(key)
        parsed = AccessPath.parse(str(path).encode().decode())
        assert (parsed, hash(parsed)) == (path, hash(path))
        assert repr([step.key for step in parsed.to_steps()]) == repr(keys)
