"""Conditions against Python's own result, on live objects and on their captures."""

import collections
import math
import random
from decimal import Decimal
from types import SimpleNamespace

import frametap

SCALARS = [
    *(None, True, False, 0, 1, -1, 2, 97, 300, 2**53 + 1, 2**63, -(2**70)),
    *(0.0, -0.0, 1.0, 0.1, 2.5, 2.0**53, 2.0**63, 1e300),
    *("", "a", "ab", "b", "é", "aé€", "\U0001f600", "\ud800", b"", b"a", b"ab", b"\xff"),
]
NOT_LITERALS = [
    *(math.nan, math.inf, bytearray(b"ab")),
    *map(Decimal, ["0", "1.00", "0.1", "2.5", "-1", "3E+2", "Infinity", "NaN"]),
]
OPERATORS = ["==", "==", "!=", "<", "<=", ">", ">=", "in", "not in"]
TYPES = ["int", "str", "float", "list", "dict", "bool", "NoneType", "Decimal", "tuple"]
MISSING = object()
ERROR = "error"


def make_value(rng, depth, literal=False):
    if depth == 0 or rng.random() < 0.45:
        return rng.choice(SCALARS if literal else SCALARS + NOT_LITERALS)
    kind = rng.choice([list, tuple, set] + ([] if literal else [dict, dict, "other", "object"]))
    size = rng.randrange(4)
    if kind is set:
        return {rng.choice([*SCALARS, (1, "a")]) for _ in range(size + 1)}
    items = [make_value(rng, depth - 1, literal) for _ in range(size)]
    if kind is dict:
        return {rng.choice(["a", "b", "é", 1, 2.5, None, b"a", False]): item for item in items}
    if kind == "object":
        return SimpleNamespace(**dict(zip("ab", items)))
    return (collections.deque if kind == "other" else kind)(items)


def children(value):
    """Each step that leads somewhere, and what it leads to."""
    if isinstance(value, SimpleNamespace):
        return {f".{name}": item for name, item in vars(value).items()}
    if isinstance(value, dict):
        return {f"[{k!r}]": item for k, item in value.items() if type(k) in (str, int)}
    if isinstance(value, (list, tuple, collections.deque)):
        return {f"[{i}]": value[i] for i in range(-len(value), len(value))}
    return {}


def follow(value, step):
    if step == "[*]":
        return list(value.values() if isinstance(value, dict) else value)
    return [children(value).get(step, MISSING)]


def make_path(rng, roots):
    """Its text, and every value that it stands for."""
    text = rng.choice([*roots, *roots, "absent"])
    values = [roots.get(text, MISSING)]
    while rng.random() < 0.55:
        if all(isinstance(v, (list, tuple, set, dict)) for v in values) and rng.random() < 0.5:
            step = "[*]"
        else:
            step = rng.choice([*children(values[0] if values else None), ".zz"])
            if step[0] == "[" and any(isinstance(v, (str, bytes, bytearray, set)) for v in values):
                break
        text += step
        values = [child for value in values for child in follow(value, step)]
    return text, values


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (TypeError, ValueError, ArithmeticError):
        return None


def any_of(verdicts):
    verdicts = list(verdicts)
    return True if True in verdicts else None if None in verdicts else False


def negate(verdict):
    return None if verdict is None else not verdict


def all_of(verdicts):
    return negate(any_of(map(negate, verdicts)))


def make_operand(rng, roots):
    if rng.random() < 0.35:
        value = make_value(rng, 2, literal=True)
        return ascii(value), [value]
    text, values = make_path(rng, roots)
    if rng.random() < 0.15:
        lengths = [v if v is MISSING else attempt(len, v) for v in values]
        return f"len({text})", [ERROR if length is None else length for length in lengths]
    return text, values


def chain(left, operators, operands):
    if left is MISSING or not operators:
        return left is not MISSING

    def link(right):
        if right is MISSING:
            return False
        failed = left is ERROR or right is ERROR
        verdict = None if failed else attempt(eval, f"a {operators[0]} b", {"a": left, "b": right})
        return all_of([verdict, chain(right, operators[1:], operands[1:])])

    return any_of(map(link, operands[0]))


def make_test(rng, roots):
    """Its text, and Python's result: None if that is an error."""
    text, values = make_path(rng, roots)
    there = [value for value in values if value is not MISSING]
    form = rng.randrange(10)
    if form == 0:
        return text, any(there)
    if form == 1:
        return f"missing({text})", len(there) < len(values)
    if form == 2:
        test = rng.choice(["is None", "is not None", "is True", "is not False"])
        return f"{text} {test}", any(eval(f"v {test}", {"v": v}) for v in there)
    if form == 3:
        name = rng.choice(TYPES)
        return f"type({text}) == {name}", any(type(v).__name__ == name for v in there)
    if form == 4:
        operator, value = rng.choice(OPERATORS), rng.choice(SCALARS)
        verdict = any_of(chain(left, [operator], [[value]]) for left in values)
        return f"{text} {operator} {value!a}", verdict
    texts, operands = zip(*(make_operand(rng, roots) for _ in range(rng.choice([2, 2, 2, 3]))))
    operators = [rng.choice(OPERATORS) for _ in texts[1:]]
    text = " ".join([texts[0], *(f"{op} {right}" for op, right in zip(operators, texts[1:]))])
    return text, any_of(chain(left, operators, operands[1:]) for left in operands[0])


def make_condition(rng, roots, depth):
    if depth == 0 or rng.random() < 0.6:
        return make_test(rng, roots)
    (left, a), (right, b) = (make_condition(rng, roots, depth - 1) for _ in range(2))
    return rng.choice(
        [
            (f"not {left}", negate(a)),
            (f"({left} and {right})", all_of([a, b])),
            (f"({left} or {right})", any_of([a, b])),
        ]
    )


def cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        roots = {name: make_value(rng, 3) for name in "xyz"}
        for _ in range(10):
            yield (roots, *make_condition(rng, roots, 2))


def test_a_verdict_is_pythons_own_and_is_rarely_unknown():
    tally = collections.Counter()
    for roots, text, expected in cases(seed=1, count=1500):
        condition = frametap.Condition(text)
        for source, values in ("live", roots), ("stored", frametap.capture(**roots)):
            verdict = condition.judge(values)
            assert verdict in (expected, None), (source, text, roots)
            tally[source, expected, verdict] += 1
        # Only the first calls are sampled. The later ones take the short cuts.
        assert len({condition.judge(roots) for _ in range(17)}) == 1, (text, roots)
    for source in "live", "stored":
        for expected in True, False:
            assert tally[source, expected, expected] > 3000
            assert tally[source, expected, None] < 0.15 * tally[source, expected, expected]


def test_what_a_capture_left_out_never_decides():
    unknown = 0
    with frametap.Config(depth=1, max_items=2, max_size=256):
        for roots, text, expected in cases(seed=2, count=500):
            verdict = frametap.Condition(text).judge(frametap.capture(**roots))
            assert verdict in (expected, None), (text, roots)
            unknown += verdict != expected
    assert unknown > 100
