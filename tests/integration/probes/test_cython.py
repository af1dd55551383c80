"""Cython code that was built with line tracing can be watched."""

import sys

import pytest

SOURCE = """
    import traced
    def fail(): raise KeyError
    def attempt():
        try: traced.call(fail)
        except KeyError: pass
"""


@pytest.fixture
def console(home, cython_library):
    (home.folder / "traced.so").symlink_to(cython_library)
    return home.console(SOURCE)


def test_calls_and_their_lines(home, console):
    home.arm("watch", "traced.add", "--lines", "--when", "@return > 2")
    home.arm("watch", "traced.call")
    console.run("traced.add(1, 1), traced.add(1, 2), attempt()")
    added, called = home.hits(2)
    assert (added["function"], added["values"]) == ("traced.add", {"@return": 3})
    assert [step["line"] for step in added["lines"]] == [5, 6]
    assert (called["outcome"], called["stack"][0]["function"]) == ("raised", "__main__.attempt")
    assert ("KeyError" if sys.version_info >= (3, 13) else "BaseException") in str(called["values"])


def test_a_line_and_a_cdef_function_without_the_gil(home, console):
    home.arm("watch", "traced.pyx:10")
    home.arm("watch", "traced.twice")
    console.run("traced.without_gil(1)")
    assert sorted((row["trigger"], row["function"], row["line"]) for row in home.hits(2)) == [
        ("call", "traced.twice", 11),
        ("line", "traced.twice", 10),
    ]


def test_what_cython_cannot_show_is_refused(home, console):
    assert (
        "no variables" in home.cli("watch", "app", "traced.add", "--when", "a > 1", code=1).stderr
    )
    assert "not traced" in home.cli("trace", "app", "traced.add", code=1).stderr
