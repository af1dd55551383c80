"""Services whose true counts are known, and a network that can be made to misbehave."""

import contextlib
import os
import socket
import threading
import time

from harness import PROGRAMS, eventually

# Lengthens the tests that draw faults at random. Each round has its own seed.
ROUNDS = int(os.environ.get("FAULT_ROUNDS", "1"))
ALL_TIME = ["--since", "3d"]


class Ledger:
    """A run of programs/ledger.py. Each call is recorded, and captured with a note of that size."""

    def __init__(self, home, *flags, note_lines=0):
        self._path = home.folder / f"ledger-{time.monotonic_ns()}"
        self._path.write_bytes(bytes(8))
        watch = ["--watch", "__main__.tick", "--watch-rate", "1000000", "--probe-budget", "100%"]
        flags = ["--calls", "all", "--errors", "off", *watch, *flags]
        self.process = home.start(PROGRAMS / "ledger.py", self._path, note_lines, flags=flags)
        self.advance()

    def made(self):
        return int.from_bytes(self._path.read_bytes(), "little")

    def advance(self, calls=50):
        """Waits for more calls, and so fails if the service is blocked."""
        goal = self.made() + calls
        eventually(lambda: self.made() >= goal or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.stderr.read()

    def end(self):
        assert self.process.communicate(timeout=30) == ("", "")
        assert self.process.returncode == 0


def stored(home):
    """Once all is delivered: the count of calls, and each snapshot's worker and number."""
    home.ask("ps")
    eventually(lambda: not home.uplinks(), seconds=60)
    [calls] = [
        row["calls"] for row in home.ask("top", "app", *ALL_TIME) if "tick" in row["function"]
    ]
    rows = home.ask("snapshots", "app", "__main__.tick", "--limit", 1_000_000, *ALL_TIME)
    snapshots = [(row["values"]["worker"], row["values"]["number"]) for row in rows]
    assert len(set(snapshots)) == len(snapshots)
    return calls, snapshots


def assert_nothing_lost(home, ledger):
    ledger.end()
    calls, snapshots = stored(home)
    assert calls == len(snapshots) == ledger.made()
    assert home.dropped() == 0
    assert "Exact" in home.cli("top", "app", *ALL_TIME).stdout


class Proxy:
    """Stands between uplinks and the home's collector."""

    def __init__(self, home):
        self.target = str(home.path / "collector.sock")
        self.address = f"unix:{home.folder}/proxy.sock"
        self.refusing = False
        self.losing_replies = False
        self.seconds_per_kb = 0
        self.connections = 0
        self._open = []
        self._listener = socket.create_server(self.address[5:], family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.socket(socket.AF_UNIX)
                self._open += [near, far]
                self.connections += 1
                if self.refusing:
                    self.cut()
                    continue
                far.connect(self.target)
                for ends in [(near, far, False), (far, near, True)]:
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink, is_reply):
        with contextlib.suppress(OSError):
            while data := source.recv(1024):
                time.sleep(self.seconds_per_kb)
                if not (is_reply and self.losing_replies):
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        """Breaks every connection, wherever it is in a message."""
        for end in list(self._open):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._listener)
        self.cut()
        for end in self._open:
            end.close()
