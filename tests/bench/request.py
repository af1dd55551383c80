"""Finding and capturing `@request`, including the call from Python."""

import asyncio
import json

from common import print_table
from in_process import best_ns, run_under_each

HEADERS = {
    **dict.fromkeys(["host", "accept", "accept-encoding", "user-agent", "referer"], "text"),
    "x-request-id": "f3b1c2d4",
    "traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
}


def measure():
    import flask

    import frametap

    def report(name, depth=60):
        if depth:
            return report(name, depth - 1)
        assert bool(frametap.current_request().size) == (name != "no request")
        [time] = best_ns(["capture()"], {"capture": frametap.current_request})
        print(json.dumps([name, f"{time / 1000:.2f}"]))
        return ""

    report("no request")
    app = flask.Flask(__name__)
    app.add_url_rule("/orders/<id>", view_func=lambda id: report("Flask"))
    app.test_client().get("/orders/17", headers=HEADERS)

    async def child():
        report("ASGI, in a gathered task")

    async def application(scope, receive, send):
        await asyncio.gather(child())

    headers = [(name.encode(), value.encode()) for name, value in HEADERS.items()]
    scope = {"type": "http", "method": "GET", "path": "/orders/17", "headers": headers}
    asyncio.run(application(scope, None, None))


def run(options):
    rows = run_under_each(options.pythons, __file__)
    print_table("Capturing `@request`, 60 frames down", ["Python", "Where", "µs"], rows)


if __name__ == "__main__":
    measure()
