"""Generated incidents: `incidents.py FIRST_SEED COUNT` calls one function for each, and prints it.

An even seed plants a cause, and an odd one makes calls fail for no reason that their values show.
"""

import contextlib
import datetime
import decimal
import json
import random
import sys
import time
import types
import uuid

NOUNS = [
    "account",
    "cart",
    "device",
    "event",
    "file",
    "invoice",
    "job",
    "message",
    "plan",
    "region",
    "route",
    "shipment",
]
TRAITS = [
    "age",
    "code",
    "color",
    "depth",
    "flag",
    "grade",
    "kind",
    "level",
    "mode",
    "price",
    "score",
    "size",
    "state",
    "zone",
]
CAUSES = ["value", "rare value", "missing", "type", "none", "length", "text length", "threshold"]


class Record(types.SimpleNamespace):
    pass


def leaf(rng):
    """A function from a call's number to a value that has nothing to do with failing."""
    words = [f"{rng.choice(NOUNS)}{n}" for n in range(rng.choice([2, 3, 8, 50]))]
    top, start = rng.choice([3, 100, 10**6]), datetime.datetime(2027, 1, 1)
    return rng.choice(
        [
            lambda n: rng.choice(words),
            lambda n: rng.choice(words),
            lambda n: rng.randrange(top),
            lambda n: rng.gauss(50, 20),
            lambda n: rng.random() < 0.3,
            lambda n: rng.choice([None, 1, "one"]),
            lambda n: decimal.Decimal(rng.randrange(10**4)) / 100,
            lambda n: uuid.UUID(int=rng.getrandbits(128)),
            lambda n: f"req-{n}",
            lambda n: 1000 + n,
            lambda n: time.time(),
            lambda n: start + datetime.timedelta(seconds=n // 40),
            lambda n: "lorem " * rng.randrange(80),
            lambda n: [rng.randrange(9) for _ in range(rng.choice([0, 2, 5, 70]))],
            lambda n: {f"k{rng.randrange(3000)}": rng.randrange(9) for _ in range(6)},
            lambda n: words[0],
        ]
    )


def plant(rng, cause):
    """Functions for the value without the cause, and with it. `...` is no value at all."""
    words = [f"{rng.choice(NOUNS)}-{n}" for n in range(500 if cause == "rare value" else 5)]
    low = rng.random() < 0.5
    return {
        "value": (lambda: rng.choice(words[1:]), lambda: words[0]),
        "rare value": (lambda: rng.choice(words[1:]), lambda: words[0]),
        "missing": (lambda: rng.randrange(100), lambda: ...),
        "type": (lambda: rng.randrange(10**4), lambda: str(rng.randrange(10**4))),
        "none": (lambda: Record(a=rng.random(), b=rng.choice(words)), lambda: None),
        "length": (lambda: [0] * rng.randrange(1, 30), lambda: [0] * rng.randrange(30, 90)),
        "text length": (lambda: "x" * rng.randrange(200), lambda: "x" * rng.randrange(200, 900)),
        "threshold": (
            lambda: rng.uniform(0, 100),
            lambda: rng.uniform(0, 40) * (1, -1)[low] + (100, 0)[low],
        ),
    }[cause]


def container(rng, width):
    """A function that builds a dict or an object around some given fields, and its step's form."""
    fields = {f"{rng.choice(TRAITS)}_{n}": leaf(rng) for n in range(width)}
    fields.update(rng.sample([("id", leaf(rng)), ("password", leaf(rng))], rng.randrange(3)))
    optional = set(rng.sample(sorted(fields), len(fields) // 4))
    is_dict = rng.random() < 0.5

    def build(n, **given):
        values = {k: f(n) for k, f in fields.items() if k not in optional or rng.random() < 0.7}
        values = {k: v for k, v in {**given, **values}.items() if v is not ...}
        return values if is_dict else Record(**values)

    return build, "[{!r}]" if is_dict else ".{}"


def incident(seed):
    rng = random.Random(seed)
    cause = rng.choice(CAUSES)
    innocent, guilty = plant(rng, cause)
    rarity = rng.choice([0.005, 0.01, 0.02, 0.05, 0.2])
    calls = max(300, round(rng.choice([10, 15]) / rarity))
    # Some failures have other reasons, and the cause does not always make a call fail.
    unexplained, harmless = rng.choice([0, 0, 0.1, 0.3]), rng.choice([0, 0, 0.1, 0.5])
    failures = round(calls * rarity)
    first = rng.randrange(calls - 2 * failures)
    is_burst = rng.random() < 0.3
    failing = rng.sample(range(first, first + 2 * failures) if is_burst else range(calls), failures)
    caused = set(failing[round(failures * unexplained) :])
    caused |= set(rng.sample(range(calls), round(failures * harmless)))
    if seed % 2:
        caused = set(rng.sample(range(calls), failures))

    levels = [
        (*container(rng, rng.randrange(1, 7)), rng.choice(NOUNS)) for _ in range(rng.randint(1, 3))
    ]
    listed = rng.choice([None, None, *range(len(levels))])
    path = "subject" + "".join(
        "[*]" * (depth == listed) + form.format(name)
        for depth, (_, form, name) in enumerate(levels)
    )

    def subject(n, has_cause, depth=0):
        if depth == len(levels):
            return guilty() if has_cause else innocent()
        build, _, name = levels[depth]
        size = rng.randint(1, 4) if depth == listed else 1
        place = rng.randrange(size)
        items = [
            build(n, **{name: subject(n, has_cause and at == place, depth + 1)})
            for at in range(size)
        ]
        return items if depth == listed else items[0]

    context, _ = container(rng, rng.choice([2, 10, 40]))
    scope = {"__name__": "incidents", "failing": set(failing), "now": [0]}
    exec(f"def case{seed}(subject, context, echo):\n if now[0] in failing: raise ValueError", scope)
    for n in range(calls):
        scope["now"][0] = n
        # It goes with the cause, but less closely than the cause itself.
        echo = rng.random() < (0.7 if n in caused else 0.1)
        with contextlib.suppress(ValueError):
            scope[f"case{seed}"](subject(n, n in caused), context(n), echo)
    time.sleep(calls * 40e-6)  # Or the probe would outrun its budget, and rest.
    planted = {"path": None if seed % 2 else path, "cause": cause, "rarity": rarity}
    print(json.dumps({"function": f"incidents.case{seed}", "calls": calls, **planted}), flush=True)


if __name__ == "__main__":
    for each in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        incident(each)
