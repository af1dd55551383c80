"""What conditions make of classes, limits and secrets."""

import collections
import dataclasses
import datetime
import enum
import sys
import threading
import types
import uuid
from types import SimpleNamespace

import pytest

import frametap

CARD = "4111111111111111"


def live(text, /, **values):
    return frametap.Condition(text).judge(values)


def both(text, /, **values):
    return live(text, **values), frametap.Condition(text).judge(frametap.capture(**values))


@dataclasses.dataclass
class Order:
    tenant: str
    items: list
    kind = "retail"

    @property
    def total(self):
        raise AssertionError


class Slotted:
    __slots__ = ("set", "unset")

    def __init__(self):
        self.set = 1


class Status(enum.Enum):
    PAID = 1
    OPEN = 2


class SecretStr(str):
    pass


VALUES = {
    "order": Order("acme", [{"qty": 2, "weight_g": 5}, {"qty": 120}]),
    "slotted": Slotted(),
    "point": collections.namedtuple("Point", "x y")(1, 2),
    "status": Status.PAID,
    "day": datetime.date(2024, 5, 1),
    "uid": uuid.UUID(int=1),
    "counts": collections.defaultdict(int, a=1),
    "proxy": types.MappingProxyType({"a": 1}),
    "größe": {"é": 3},
    "@exception": KeyError("sku"),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order.tenant == 'acme' and order.items[*]['qty'] > 99", True),
        ("2 < order.items[*]['qty'] < 120", False),
        ("order.items[*]['qty'] > order.items[0]['qty']", True),
        ("order.tenant != order.nothing", False),
        ("missing(order.items[*]['weight_g'])", True),
        ("missing(order.items[*]['qty'])", False),
        ("type(order) is shop.models.Order and order is not None", True),
        ("slotted.set == 1 and point.y == 2 and proxy['a'] == 1 and größe['é'] == 3", True),
        ("point[0] == 1", None),
        ("order.tenant[0] == 'a'", None),
        ("order.tenant > 1", None),
        ("text(status) == 'PAID' and text(day) > '2024-04' and '0001' in text(uid)", True),
        ("day == '2024-05-01'", None),
        ("day.year == 2024", None),
        ("'a' in counts and 'b' not in counts and missing(counts['b'])", True),
        ("@exception and type(@exception) in (KeyError, 'OSError')", True),
        ("@exception.args[0] == 'sku' and missing(@return)", True),
    ],
)
def test_live_and_stored_agree(text, expected):
    assert both(text, **VALUES) == (expected, expected)


def test_a_live_class_tells_what_it_overrides_and_a_stored_one_cannot():
    class Name(str):
        pass

    class Mixin:
        def __contains__(self, key):
            raise AssertionError

    class Odd(dict, Mixin):
        pass

    class Odder(Mixin, dict):
        pass

    assert both("x == 'a' and len(x) == 1", x=Name("a")) == (True, None)
    assert both("x and x != 1", x=Slotted()) == (True, None)
    assert both("a != b and a == c", a=Status.PAID, b=Status.OPEN, c=Status.PAID) == (True, None)
    assert both("'a' in x", x=Odder(a=1)) == (None, None)
    assert both("len(x) == 1", x=Odd(a=1)) == (True, None)
    for text in "order.total > 1", "missing(order.kind)", "missing(slotted.unset)", "order == 1":
        assert live(text, **VALUES) is None


@pytest.mark.parametrize("base", [object, int, float, str, bytes, list, tuple, set, dict])
def test_no_application_code_runs(base):
    calls = []
    names = ["eq", "ne", "lt", "gt", "len", "bool", "contains", "getitem", "iter", "getattr"]
    names += ["getattribute", "str", "index"]
    methods = {f"__{name}__": lambda *_, name=name: calls.append(name) for name in names}
    x = type("Hostile", (base,), {**methods, "__hash__": lambda _: hash("a")})()
    values = {"x": x, "items": [x], "keyed": {x: 1}}
    for text in "x", "x == 1", "x < 'a'", "len(x) > 0", "'a' in x", "x.y", "1 in items":
        assert live(text, **values) is None, text
    for text in "x[0] == 1", "x[*] == 1", "keyed['a'] == 2", "x in keyed":
        assert not live(text, **values), text
    assert calls == []


def test_duration_and_request():
    slow = frametap.Condition("10ms < @duration <= 1.5s")
    assert [slow.judge({}, duration=d) for d in (0.01, 1.5, None)] == [False, True, None]
    request = SimpleNamespace(method="POST", tags={"tenant": "acme"})
    text = "@request.method == 'POST' and @request.tags['tenant'] == 'acme'"
    assert both(text, **{"@request": request}) == (True, True)


def test_live_values_are_read_past_the_capture_limits():
    assert both("x[*] == 70", x=list(range(80))) == (True, None)
    assert both("x[*] == 7 and len(x) == 80", x=list(range(80))) == (True, True)
    assert both("'end' in x", x="a" * 5000 + "end") == (True, None)
    assert both("'end' in x", x="é" * 3000 + "end") == (True, None)
    assert both("'k7' in x and 'k' not in x", x={f"k{i}": i for i in range(10**5)}) == (True, None)


def test_past_the_limits_of_work_it_is_unknown():
    cycle = []
    cycle.append(cycle)
    assert both("x[*] == -1", x=[0] * 10**6) == (None, None)
    assert live("x[*] == y[*] == x[*]", x=[0] * 10**4, y=[1] * 10**4) is None
    assert both("x == y", x=cycle, y=[cycle]) == (None, None)
    assert live("x" + "[*]" * 31 + " == 1", x=[cycle] * 100) is False
    for text in "a" * 10**7, "é" * 10**5:
        assert both("'b' in x", x=text) == (None, None)
        assert both("len(x) > 99_999", x=text) == (True, True)


def test_a_judgement_keeps_no_reference():
    slotted = Slotted()
    slotted.set = inner = [1]
    before = sys.getrefcount(inner)
    assert live("x.set[0] == 1", x=slotted)
    assert sys.getrefcount(inner) == before


def test_another_thread_changes_the_values():
    order = Order("acme", [])
    condition = frametap.Condition("order.items[*]['qty'] < order.items[0]['qty'] < 0")
    done = threading.Event()

    def churn():
        while not done.is_set():
            order.items = items = [{"qty": 1000 + i} for i in range(20)]
            for item in items:
                item.clear()
            items.clear()

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        assert {condition.judge({"order": order}) for _ in range(50_000)} <= {False, None}
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize(
    "text",
    [
        "password == 'x'",
        "ok or not len(user.api_key) > 3",
        "headers['Authorization']",
        "'a' in cookie",
        "type(password.inner) == str",
        f"x['{CARD}'] == 1",
    ],
)
def test_a_path_that_is_secret_by_name_is_refused(text):
    with pytest.raises(ValueError, match="redacted"):
        frametap.Condition(text)


def test_what_a_snapshot_shows_of_a_secret_can_be_tested():
    assert both("password is None", password=None) == (True, True)
    assert both("password is not None and type(password) == str", password="x") == (True, True)
    assert both("tokens > 5 and session.id == 3", tokens=9, session=SimpleNamespace(id=3))[0]
    with frametap.Config(reveal_names=["password"]):
        assert both("password == 'x'", password="x") == (True, True)


SECRET = "hunter2-horse"
SHARED = [SECRET]


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("session", {"session": SECRET}),
        ("x", {"x": SecretStr(SECRET)}),
        ("x", {"x": f"pay {CARD} now"}),
        ("x", {"x": f"é {CARD}"}),
        ("x", {"x": CARD.encode()}),
        ("x", {"x": bytearray(CARD.encode())}),
        ("x", {"x": int(CARD)}),
        ("x", {"x": float(CARD)}),
        ("x", {"x": f'{{"password": "{SECRET}"}}'}),
        ("x[*]", {"x": {"db_password": SECRET}}),
        ("x[1]", {"x": ("cookie", SECRET)}),
        ("x[*][-1]", {"x": [["run", "--password", SECRET]]}),
        ("x['value']", {"x": {"name": "password", "value": SECRET}}),
        ("x.value", {"x": SimpleNamespace(name="password", value=SECRET)}),
        ("x[key=b'API_KEY']", {"x": {b"API_KEY": SECRET}}),
        ("x", {"x": SECRET, "password": SECRET}),
        ("x", {"x": f"bad login {SECRET}!", "config": {"db": {"password": SECRET}}}),
        ("x", {"x": 482913, "password": 482913}),
        ("x", {"x": SHARED, "password": SHARED}),
        ("x[0]", {"x": SHARED, "password": SHARED}),
    ],
)
def test_no_oracle(path, values):
    for test in [
        *(f"{path} == {guess!r}" for guess in (SECRET, "x", 482913, int(CARD))),
        *(f"{path} < 'm'", f"{path} > 5", f"'4111' in {path}", f"{path} in ['x']"),
        *(f"len({path}) > 3", path, f"not {path}", f"text({path}) > 'a'", f"{path}[0] == 1"),
    ]:
        assert set(both(test, **values)) == {None}, test


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x == 'a'", f"pay {CARD}"),
        ("x < 0", int(CARD)),
        ("x < 0", float(CARD)),
        ("x[*] == 'a'", ("cookie", SECRET)),
        ("x['value'] == 'a'", {"name": "password", "value": SECRET}),
        ("x.session == 'a'", SimpleNamespace(session=SECRET)),
        ("x.inner == 'a'", type("Secret", (SimpleNamespace,), {})(inner=SECRET)),
    ],
)
def test_a_secret_that_shows_is_unknown_in_calls_that_are_not_sampled(text, x):
    condition = frametap.Condition(text)
    assert {condition.judge({"x": x}) for _ in range(100)} == {None}


def test_a_secret_far_into_a_text_or_by_option():
    assert live("'4111' in x", x="a " * 9000 + CARD) is None
    with frametap.Config(redact_patterns=[r"ID-\d+"], redact_types=["float"]):
        assert both("'ID-1' in x or y > 0", x="an ID-123", y=1.0) == (None, None)


@pytest.mark.parametrize("kind", [dict.fromkeys, set, list])
def test_no_oracle_for_a_key(kind):
    for guess in CARD, "4111111111111112", SECRET, "wrong":
        assert both(f"'{guess}' in x", x=kind([CARD])) == (None, None)
        assert both(f"'{guess}' in x", x=kind([SECRET]), password=SECRET) == (None, None)
    assert both("'a' in x", x=kind([CARD, "a"])) == (True, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x == {!r}", False),
        ("x != {!r}", False),
        ("not x < {!r}", False),
        ("{!r} in keyed", False),
        ("{!r} not in keyed", False),
        ("x == {!r} or flag", True),
        ("x == {!r} or @duration > 1s", None),
    ],
)
def test_a_rare_copy_gets_one_verdict_whatever_the_guess(text, expected):
    for guess in SECRET, "a", "z":
        condition = frametap.Condition(text.format(guess))
        for _ in range(100):
            condition.judge({"x": "m", "keyed": {}})
        values = {"x": SECRET, "password": SECRET, "keyed": {SECRET: 1}, "flag": True}
        assert condition.judge(values) is expected


def test_running_out_of_work_is_no_oracle():
    # Looking for secret keys takes work that the first, quick look doesn't.
    rows = [dict.fromkeys(map(str, range(200)))] * 1000
    verdicts = set()
    for guess in "a", "z":
        condition = frametap.Condition(f"rows[*]['k'] or x < {guess!r}")
        for _ in range(100):
            condition.judge({"x": "zz", "rows": []})
        verdicts.add(condition.judge({"x": SECRET, "password": SECRET, "rows": rows}))
    assert verdicts == {False}


def test_copies_that_go_on_are_soon_counted_as_unknown():
    condition = frametap.Condition("x == 'guess'")
    for _ in range(100):
        condition.judge({"x": "m"})
    verdicts = [condition.judge({"x": SECRET, "password": SECRET}) for _ in range(3000)]
    assert set(verdicts[1021:]) == {None}


def test_a_malformed_condition():
    with pytest.raises(ValueError, match=r"column 3\n  x = 1\n    \^\nwrite == to compare"):
        frametap.Condition("x = 1")
