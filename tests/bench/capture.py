"""Capturing one frame with redaction on, against ddtrace's capture of the same frame."""

import datetime
import decimal
import json
import os
import uuid
from dataclasses import dataclass

import targets
from common import print_table
from in_process import best_ns, run_under_each


@dataclass
class Order:
    id: str
    tenant: str
    customer: dict
    payment: dict
    items: list
    gift_note: str


def order(items):
    rows = [
        {"sku": f"SKU-{i:05d}", "price": 200 + i, "qty": 2, "dims": {"box": "S", "weight_g": 450}}
        for i in range(items)
    ]
    customer = {"email": "user17@example.test", "name": "Alex Example"}
    return Order("o-17", "acme", customer, {"card": "4111111111111111"}, rows, "Olé")


def frames():
    prose = "The parcel was left with a neighbour, as nobody answered the door. " * 3
    rows = [
        {"id": uuid.UUID(int=i), "at": datetime.datetime(2024, 1, 2), "sum": decimal.Decimal(i) / 8}
        for i in range(20)
    ]
    return {
        "three scalars": {"count": 3, "tenant": "acme", "ratio": 0.5},
        "an order with a card": {"order": order(9), "subtotal": 12345, "coupon": None},
        "20 large orders": {"orders": [order(20) for _ in range(20)]},
        "dates, decimals, UUIDs": {"rows": rows},
        "200-character texts": {"notes": [f"{i} {prose}" for i in range(20)]},
    }


def measure():
    # With these set, importing it starts nothing and sends nothing.
    for feature in ("INSTRUMENTATION_TELEMETRY", "REMOTE_CONFIGURATION", "TRACE", "CRASHTRACKING"):
        os.environ[f"DD_{feature}_ENABLED"] = "false"
    import frametap

    try:
        from ddtrace.debugging._signal.utils import capture_pairs
    except ImportError:
        capture_pairs = None

    # Both are given limits that take in the whole of each frame.
    with frametap.Config(max_size="1MB"):
        for name, frame in frames().items():
            entries = frametap.capture(**frame).entries
            assert not any(entry.omitted for entry in entries.values())
            arguments = ", ".join(f"{local}={local}" for local in frame)
            statements = [f"capture({arguments})"]
            if capture_pairs:
                statements.append("capture_pairs(pairs, level=5, maxlen=256, maxsize=50)")
            scope = {"capture": frametap.capture, "capture_pairs": capture_pairs}
            ours, *peer = best_ns(statements, {**frame, **scope, "pairs": [*frame.items()]})
            against = [f"{peer[0] / 1000:.1f}", f"{peer[0] / ours:.0f}x"] if peer else ["none", ""]
            print(json.dumps([name, len(entries), f"{ours / 1000:.2f}", *against]))


def run(options):
    header = ["Python", "Frame", "Values", "Frametap, µs", "ddtrace, µs", "Faster by"]
    rows = list(run_under_each(options.pythons, __file__))
    print_table("Capturing a frame", header, rows)
    pairs = {row[0] + row[1]: (float(row[4]), float(row[3])) for row in rows if row[4] != "none"}
    usual = [pair for name, pair in pairs.items() if name.endswith("an order with a card")]
    targets.faster("Capture a frame of 75 values", 20, "ddtrace", "µs", usual)
    targets.faster("Capture frames of five kinds", 20, "ddtrace", "µs", list(pairs.values()))


if __name__ == "__main__":
    measure()
