"""The shop, where each request also runs code that has never been seen before."""

import contextlib
import itertools

from app import app

numbers = itertools.count()


def generate(number):
    scope = {}
    exec(f"def rule(price):\n    return price * {number} / {number % 7}", scope)
    with contextlib.suppress(ZeroDivisionError):
        scope["rule"](eval(f"(lambda: {number})()"))


@app.before_request
def generate_some():
    for _ in range(5):
        generate(next(numbers))
