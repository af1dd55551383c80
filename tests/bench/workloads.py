"""The programs that the call benchmarks time. Each returns a function that does one round."""

import ast
import copy
import email.message
import inspect
import io
import json
import logging
import sys
import time
from pathlib import Path

DEMO = Path(__file__).parents[2] / "deploy" / "demo"


def library():
    """Standard-library work: ast.unparse, deepcopy, logging and email."""
    tree = ast.parse(inspect.getsource(json.decoder) + inspect.getsource(json.encoder))
    nested = [{"id": n, "tags": ["a", "b"], "size": (n, {"w": 1.5})} for n in range(300)]
    log = logging.Logger("bench")
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(logging.Formatter("%(levelname)s %(name)s %(message)s"))
    log.addHandler(handler)

    def run():
        for _ in range(3):
            ast.unparse(tree)
            copy.deepcopy(nested)
        handler.setStream(io.StringIO())
        for n in range(600):
            log.warning("order %d is late", n)
        for n in range(8):
            message = email.message.EmailMessage()
            message["Subject"] = f"Order {n}"
            message["To"] = "Customer <customer@example.test>"
            message.set_content("Thank you.\n" * 20)
            email.message_from_string(message.as_string())

    return run


def recursion():
    """Nothing but calls."""

    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)

    return lambda: fib(25)


def flask():
    """The demo's Flask application, called through WSGI."""
    sys.path.insert(0, str(DEMO / "shop"))
    import app
    import load
    from werkzeug.test import EnvironBuilder

    requests = []
    for number in range(100):
        tenant, body = load.make_order(number)
        builder = EnvironBuilder(
            "/checkout", method="POST", json=body, headers={"X-Tenant": tenant}
        )
        requests.append((builder.get_environ(), json.dumps(body).encode()))

    def run():
        for base, body in requests * 2:
            environ = {**base, "wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
            b"".join(app.app(environ, lambda status, headers: None))

    return run


def exceptions():
    """Every other lookup raises through two frames."""
    table = dict.fromkeys(range(0, 20_000, 2))

    def find(key):
        return table[key]

    def fetch(key):
        return find(key)

    def run():
        for key in range(20_000):
            try:  # noqa: SIM105
                fetch(key)
            except KeyError:
                pass

    return run


def discount(order, subtotal):
    return subtotal


def discounts():
    """Calls of one function, few enough that a probe on it stays within its budget."""

    class Order:
        def __init__(self):
            self.id, self.tenant, self.items = 7, "acme", [{"qty": n} for n in range(5)]

    order = Order()

    def run():
        for subtotal in range(10_000):
            discount(order, subtotal)

    return run


def rhythm():
    """Two kinds of work in turn, with a period of about a second, as the agent's windows have."""

    def first():
        return sum(range(20))

    def second():
        return sum(range(20))

    def run():
        end = time.monotonic() + 1
        for work in (first, second):
            for _ in range(600_000):
                work()
        while time.monotonic() < end:
            pass

    return run


WORKLOADS = {"library": library, "recursion": recursion, "flask": flask}
OTHER_WORKLOADS = {"exceptions": exceptions, "discounts": discounts, "rhythm": rhythm}
