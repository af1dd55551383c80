"""Runs the shop under gunicorn with the agent, sends it orders, and shows what Frametap says."""

import argparse
import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SHOP = Path(__file__).with_name("shop")


def announce(*command: str) -> None:
    print(f"\n$ {shlex.join(command)}", flush=True)


def show(*arguments: str) -> None:
    announce("frametap", *arguments)
    subprocess.run(["frametap", *arguments], check=True)


@contextlib.contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(command, cwd=SHOP, stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for_orders(server: "subprocess.Popen[bytes]") -> None:
    """Until the collector has a second or so of the shop's work."""
    for _ in range(300):
        if server.poll() is not None:
            raise SystemExit("demo: gunicorn did not start")
        top = subprocess.run(["frametap", "top", "shop", "--json"], capture_output=True, text=True)
        rows = map(json.loads, top.stdout.splitlines())
        if any(row["function"] == "pricing.checkout" and row["calls"] > 200 for row in rows):
            return
        time.sleep(0.2)
    raise SystemExit("demo: no order reached the collector within a minute")


def crash_a_worker(port: str) -> None:
    command = ["load.py", "--port", port, "--crash"]
    announce("python", *command)
    subprocess.run([sys.executable, *command], cwd=SHOP, check=True)
    for _ in range(300):
        if subprocess.run(["frametap", "crashes", "shop", "--json"], capture_output=True).stdout:
            return
        time.sleep(0.1)
    raise SystemExit("demo: the crash did not reach the collector")


def tour(port: str) -> None:
    show("ps")
    show("top", "shop", "--sort", "self", "--limit", "10")
    show("snapshots", "shop", "pricing.checkout", "--limit", "1")
    print("\nOne checkout in 50 fails with a bare 500. Why?")
    show("errors", "shop")
    print("\nWhat sets those calls apart from the others?")
    show("explain", "shop", "pricing.checkout", "--failed")
    print("\nOne in 200 is far slower than the rest. Where does its time go?")
    show("trace", "shop", "pricing.checkout", "--over", "10ms", "--hits", "1")
    print("\nWhich orders are those?")
    show("explain", "shop", "pricing.checkout", "--over", "10ms")
    print("\nLarge orders with the coupon BULK get too little off. What happens, line by line?")
    when = 'coupon.kind == "tiered" and subtotal >= 20000'
    show("watch", "shop", "pricing.discount", "--when", when, "--lines", "--hits", "1")
    print("\nOne order kills its worker, with no traceback. What was it doing?")
    crash_a_worker(port)
    show("crashes", "shop")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave it all running until Ctrl-C")
    options = parser.parse_args()
    port = str(free_port())
    agent = ["--service", "shop", "--watch", "pricing.checkout", "--errors", "all"]
    gunicorn = [
        "gunicorn",
        "-w",
        "2",
        "-b",
        f"127.0.0.1:{port}",
        "--log-level",
        "warning",
        "app:app",
    ]
    server = ["frametap", "run", *agent, "--", *gunicorn]
    load = [sys.executable, "load.py", "--port", port, "--seconds", "86400", "--rate", "300"]

    with tempfile.TemporaryDirectory(prefix="frametap-demo-") as home:
        os.environ["FRAMETAP_HOME"] = home
        announce(*server)
        try:
            with running(*server) as process, running(*load):
                wait_for_orders(process)
                tour(port)
                if options.keep:
                    show("dashboard")
                    print(f"\nThe shop is on http://127.0.0.1:{port}. In another terminal:\n")
                    print(f"  export FRAMETAP_HOME={home}\n  .venv/bin/frametap top shop\n")
                    print("Ctrl-C stops it.", flush=True)
                    with contextlib.suppress(KeyboardInterrupt):
                        process.wait()
        finally:
            show("stop")


if __name__ == "__main__":
    main()
