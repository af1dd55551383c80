"""Drives Frametap as a user does: through the installed `frametap`, with a home of its own."""

import collections
import contextlib
import json
import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "tests" / "programs"
SHOP = ROOT / "deploy" / "demo" / "shop"
FRAMETAP = str(Path(sys.executable).with_name("frametap"))


def eventually(probe, seconds=30):
    """Returns the first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result


class Console:
    def __init__(self, process):
        self.process = process

    def run(self, statement):
        """Returns the line that it printed, if any."""
        print(statement, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return line.rstrip("\n")


class Home:
    """The service is always named `app`."""

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "home"
        self.environment = {
            **{name: text for name, text in os.environ.items() if not name.startswith("FRAMETAP_")},
            "FRAMETAP_HOME": str(self.path),
            "PYTHONPATH": str(PROGRAMS),
        }
        self._started = []

    def script(self, source, name="app.py"):
        path = self.folder / name
        path.write_text(textwrap.dedent(source))
        return path

    def popen(self, *command, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {**pipes, "text": True, "env": self.environment, "cwd": self.folder, **options}
        self._started.append(subprocess.Popen([str(word) for word in command], **options))
        return self._started[-1]

    def start(self, *arguments, flags=("--calls", "all"), **options):
        """Starts Python with these arguments under the agent, or without it if `flags` is None."""
        launcher = [] if flags is None else [FRAMETAP, "run", "--service", "app", *flags, "--"]
        return self.popen(*launcher, sys.executable, *arguments, **options)

    def finish(self, process, code=0, stderr=""):
        """Returns the process's output, once all its data has reached the collector."""
        output, errors = process.communicate(timeout=100)
        assert process.returncode == code, errors
        assert stderr is None or errors == stderr
        eventually(lambda: not self.uplinks())
        return output

    def run(self, *arguments, flags=("--calls", "all"), **expected):
        return self.finish(self.start(*arguments, flags=flags), **expected)

    def cli(self, *arguments, code=0):
        done = subprocess.run(
            [FRAMETAP, *map(str, arguments)], env=self.environment, capture_output=True, text=True
        )
        assert code is None or done.returncode == code, done.stderr
        return done

    def ask(self, *arguments, code=0):
        lines = self.cli(*arguments, "--json", code=code).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def top(self, code=0):
        """By function, with `__main__.` left off."""
        rows = self.ask("top", "app", code=code)
        return {row["function"].removeprefix("__main__."): row for row in rows}

    def callers(self, function):
        """The calls of a function of `__main__` in the flame graph, by caller."""
        nodes = {node["id"]: node for node in self.ask("flame", "app")}
        counts = collections.Counter()
        for node in nodes.values():
            if node["function"] == "__main__." + function:
                counts[nodes[node["parent"]]["function"].removeprefix("__main__.")] += node["calls"]
        return counts

    def calls(self, function):
        return self.top(code=None).get(function, {"calls": 0})["calls"]

    def dropped(self):
        return sum(process["dropped"] for process in self.ask("ps"))

    def _pids(self, program):
        found, ours = [], f"FRAMETAP_HOME={self.path}\0".encode()
        for path in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                runs_it = os.readlink(path / "exe").endswith("/" + program)
                if runs_it and ours in (path / "environ").read_bytes():
                    found.append(int(path.name))
        return found

    def uplinks(self):
        return self._pids("frametap-uplink")

    def collectors(self):
        return self._pids("frametap-collector")

    def serve(self, *server, flags=(), cwd=SHOP):
        """Starts gunicorn, or `aio_app.py`, on a free port. Returns the process and the port."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        if server == ("aio_app.py",):
            arguments = [*server, port]
        else:
            arguments = ["-m", "gunicorn", "-b", f"127.0.0.1:{port}", *server, "app:app"]
        process = self.start(*arguments, flags=flags, cwd=cwd)

        def listening():
            assert process.poll() is None, process.stderr.read()
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        eventually(listening)
        return process, port

    def console(self, source, flags=("--calls", "off"), **modules):
        """Starts a service that has run `source` as `__main__` and waits for statements."""
        for name, text in modules.items():
            self.script(text, f"{name}.py")
        loop = (PROGRAMS / "console_loop.py").read_text()
        console = Console(self.start(self.script(textwrap.dedent(source) + loop), flags=flags))
        console.run("pass")
        eventually(lambda: self.ask("ps"))
        return console

    def arm(self, command, *arguments):
        """Leaves a probe in the background. Returns its id."""
        return self.cli(command, "app", *arguments, "--background").stdout.strip()

    def hits(self, count, *arguments):
        """The stored snapshots, oldest first, once there are that many."""
        eventually(lambda: len(self.ask("snapshots", "app", *arguments, code=None)) >= count)
        rows = self.ask("snapshots", "app", *arguments)
        assert len(rows) == count, [(row["function"], row["line"]) for row in rows]
        return rows[::-1]

    def probe(self, probe_id, **expected):
        """The probe's row for the service's one process, once it has these fields."""

        def matching():
            [row] = [row for row in self.ask("probes", "app") if row["id"] == probe_id]
            return expected.items() <= row.items() and row

        return eventually(matching)

    def close(self):
        for process in self._started:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.communicate() if not process.stdout.closed else process.wait()
        for pid in self._pids("frametap-attach") + self.uplinks():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, 9)
        self.environment.pop("FRAMETAP_COLLECTOR", None)
        self.cli("stop")


def tell(ticker, calls):
    """Has programs/ticker.py make more calls. Returns how many it has made."""
    print(calls, file=ticker.stdin, flush=True)
    return int(ticker.stdout.readline())
