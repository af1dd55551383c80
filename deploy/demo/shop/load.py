"""Repeatable load for the shop on 127.0.0.1. Every customer and card is made up."""

import argparse
import http.client
import json
import math
import random
import time
from collections import Counter

from models import Json

CARD = "4111111111111111"
TOKEN = "fake-token-123"


def make_order(number: int) -> tuple[str, Json]:
    """The tenant and the body of a request. One in 50 lacks a weight; one in 200 is slow."""
    rnd = random.Random(number)
    items: list[Json] = [
        {
            "sku": f"SKU-{rnd.randrange(1000):05d}",
            "price": rnd.randrange(200, 3000),
            "qty": rnd.randint(1, 3),
            "dims": {"box": "S", "weight_g": rnd.randrange(50, 900)},
        }
        for _ in range(rnd.randint(4, 7))
    ]
    if number % 50 == 17:
        del items[3]["dims"]["weight_g"]
    tenant = "umbrella" if number % 200 == 101 else rnd.choice(["acme", "globex", "initech"])
    return tenant, {
        "id": f"o-{number}",
        "customer": {"email": f"user{number}@example.test"},
        "payment": {"card": CARD},
        "items": items,
        "coupon": rnd.choices([None, "TEN", "FIVER", "BULK"], [75, 10, 10, 5])[0],
        "gift_note": rnd.choice(["", "Enjoy!", "Olé"]),
    }


def send(port: int, number: int, **changes: str) -> int:
    """Returns the status, or 0 if the connection was lost."""
    tenant, body = make_order(number)
    headers = {
        "Content-Type": "application/json",
        "X-Tenant": tenant,
        "X-Request-Id": f"r-{number}",
        "Authorization": f"Bearer {TOKEN}",
    }
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    try:
        connection.request("POST", "/checkout", json.dumps({**body, **changes}).encode(), headers)
        response = connection.getresponse()
        response.read()
        return response.status
    except OSError:
        return 0
    finally:
        connection.close()


def send_for(port: int, seconds: float, rate: float = math.inf) -> Counter[int]:
    """Sends at most `rate` requests a second, in turn. Returns how often each status came."""
    statuses: Counter[int] = Counter()
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        statuses[send(port, sum(statuses.values()))] += 1
        time.sleep(max(0, start + 1 / rate - time.monotonic()))
    return statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=18411)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rate", type=float, default=math.inf, help="requests a second")
    parser.add_argument("--crash", action="store_true", help="send the one request that segfaults")
    options = parser.parse_args()
    if options.crash:
        statuses = Counter([send(options.port, 9000, gift_note="Happy birthday \U0001f382")])
    else:
        statuses = send_for(options.port, options.seconds, options.rate)
    for status, count in sorted(statuses.items()):
        print(f"{status or 'connection lost'}: {count}")


if __name__ == "__main__":
    main()
