"""AccessPath and first_mismatch, against what one would write in Python."""

import json
from dataclasses import dataclass
from typing import Any

from capture import order
from common import print_table
from in_process import best_ns, run_under_each


@dataclass(frozen=True)
class PlainPath:
    parent: Any = None
    kind: str = ""
    key: Any = None

    def attr(self, name):
        return PlainPath(self, "attr", name)

    def array_item(self, index):
        return PlainPath(self, "item", index)

    def map_item(self, key):
        return PlainPath(self, "key", key)

    def __str__(self):
        if self.parent is None:
            return ""
        return (
            f"{self.parent}.{self.key}" if self.kind == "attr" else f"{self.parent}[{self.key!r}]"
        )


def plain_mismatch(a, b):
    """The steps to the first difference. It has no guard against cycles or deep nesting."""
    if type(a) is not type(b):
        return []
    if isinstance(a, (str, int, float)):
        return None if a == b else []
    if isinstance(a, list):
        pairs = enumerate(zip(a, b))
    else:
        a, b = (a, b) if isinstance(a, dict) else (vars(a), vars(b))
        pairs = ((key, (value, b.get(key))) for key, value in a.items())
    for key, (x, y) in pairs:
        steps = plain_mismatch(x, y)
        if steps is not None:
            return [key, *steps]
    return None if len(a) == len(b) else []


def measure():
    import frametap

    build = "root.attr('order').attr('items').array_item(3).map_item('dims')"
    work = {
        "build a path of 4 steps": build,
        "compare two paths": "path == twin",
        "hash a path": "hash(path)",
        "print a path": "str(path)",
        "first_mismatch, 9 items": "mismatch(small, small_twin)",
        "first_mismatch, 10,000 items": "mismatch(large, large_twin)",
    }
    scope = {"small": order(9), "small_twin": order(9)}
    scope.update(large=order(10_000), large_twin=order(10_000))
    for twin in ("small_twin", "large_twin"):
        scope[twin].items[-1]["dims"]["weight_g"] += 1
    sides = [(frametap.AccessPath.root(), frametap.first_mismatch), (PlainPath(), plain_mismatch)]
    for side, (root, mismatch) in enumerate(sides):
        path, twin = (eval(build, {"root": root}) for _ in range(2))
        scope[f"side{side}"] = root, mismatch, path, twin
    for name, statement in work.items():
        both = [f"root, mismatch, path, twin = side{side}; {statement}" for side in range(2)]
        ours, plain = best_ns(both, scope)
        print(json.dumps([name, f"{ours:,.0f}", f"{plain:,.0f}", f"{plain / ours:.1f}x"]))


def run(options):
    header = ["Python", "Work", "Frametap, ns", "Plain Python, ns", "Faster by"]
    print_table("Paths and mismatches", header, run_under_each(options.pythons, __file__))


if __name__ == "__main__":
    measure()
