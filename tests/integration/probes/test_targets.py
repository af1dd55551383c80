"""The right code is probed, or the reason is given."""

import sys

import pytest

SHOP = """
    import functools
    def wrapping(function):
        @functools.wraps(function)
        def wrapper(*args): return function(*args)
        return wrapper
    def careless(function):
        return lambda *args: function(*args)
    @wrapping
    def wrapped(n): return n
    @careless
    def hidden(n): return n
    @functools.lru_cache
    def cached(n): return n
    def outer(n):
        def nested(n): return n
        return nested(n)
    class Base:
        def save(self, n): return n
        @property
        def size(self):
            n = 6
            return n
    class Child(Base): pass
    LIMIT = 3
"""


def test_code_behind_every_kind_of_wrapper(home):
    console = home.console("import shop\nfrom shop import outer as alias", shop=SHOP)
    targets = ["wrapped", "hidden", "cached", "outer.nested", "Child.save", "Base.size"]
    for target in targets:
        home.arm("watch", f"shop.{target}")
    home.arm("watch", "__main__.alias")
    console.run("shop.wrapped(1), shop.hidden(2), shop.cached(3), shop.outer(4)")
    console.run("shop.Child().save(5), shop.Child().size")
    assert sorted((row["values"]["@return"], row["function"]) for row in home.hits(7)) == [
        (1, "shop.wrapped"),
        (2, "shop.hidden"),
        (3, "shop.cached"),
        (4, "shop.outer"),
        (4, "shop.outer.<locals>.nested"),
        (5, "shop.Base.save"),
        (6, "shop.Base.size"),
    ]


def test_a_module_that_is_not_imported_yet(home):
    console = home.console("", shop=SHOP)
    by_name, by_line = home.arm("watch", "shop.cached"), home.arm("watch", "shop.py:23")
    assert "no module shop" in home.probe(by_name, state="not_loaded")["reason"]
    console.run("import shop; shop.cached(1); shop.Base().size")
    call, line = home.hits(2)
    assert (call["trigger"], line["trigger"]) == ("call", "line")
    assert (line["line"], line["values"]["n"]) == (23, 6)
    home.probe(by_line, state="armed", hits=1)


@pytest.mark.parametrize(
    ("arguments", "code", "expected"),
    [
        (["shop.cachde"], 1, "shop.cached"),
        (["shop.Base"], 1, "shop.Base.*"),
        (["shop.LIMIT"], 1, "no Python code"),
        (["shop.py:21"], 1, "did you mean line"),
        (["shop.outer", "--when", "m > 1"], 1, "names m"),
        (["shop..outer"], 2, "column 6"),
        (["shop.outer", "--when", "n = 1"], 2, "=="),
    ],
)
def test_a_mistake_is_refused_at_once(home, arguments, code, expected):
    home.console("import shop", shop=SHOP)
    assert expected in home.cli("watch", "app", *arguments, code=code).stderr


def test_two_files_of_one_name(home):
    for package in ("left", "right"):
        (home.folder / package).mkdir()
        home.script(f"def name():\n    return '{package}'", f"{package}/utils.py")
    console = home.console("import left.utils, right.utils")
    refusal = home.cli("watch", "app", "utils.py:2", code=1).stderr
    assert "left/utils.py" in refusal
    assert "right/utils.py" in refusal
    home.arm("watch", "right/utils.py:2")
    console.run("left.utils.name(), right.utils.name()")
    assert home.hits(1)[0]["function"] == "right.utils.name"


def test_a_line_of_a_frame_that_is_already_running(home):
    source = """
        import threading, time
        def loop():
            for count in range(10**6):
                time.sleep(0.01)
        threading.Thread(target=loop, daemon=True).start()
    """
    home.console(source)
    probe = home.arm("watch", "app.py:5", "--hits", "1")
    if sys.version_info >= (3, 12):
        assert "count" in home.hits(1)[0]["values"]
    else:
        assert "already running" in home.probe(probe)["reason"]


def test_silence_is_explained(home):
    console = home.console("def check(value): pass")
    probe = home.arm("watch", "__main__.check", "--when", "value > 10", "--rate", "1")
    assert "never called" in home.probe(probe, state="armed", examined=0)["reason"]
    console.run("check(1), check(2)")
    assert "false" in home.probe(probe, condition_false=2)["reason"]
    console.run("check('text')")
    assert "judged" in home.probe(probe, condition_unknown=1)["reason"]
    console.run("[check(99) for _ in range(50)]")
    row = home.probe(probe, examined=53)
    assert row["hits"] + row["rate_limited"] == 50
    assert "rate limit" in row["reason"]
