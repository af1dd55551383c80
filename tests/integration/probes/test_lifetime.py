"""A probe is safe to leave: it reaches every process, and goes when it should."""

import json
import os
import signal

from harness import FRAMETAP, eventually

SOURCE = """
    import os, threading, time
    from hooks import hooked
    def work(n): return n
    def trickle():
        while True: work(0), time.sleep(0.002)
    def flood(seconds):
        count, end = 0, time.monotonic() + seconds
        while time.monotonic() < end: count += work(1)
        print(count)
"""
QUIET = ["--calls", "off", "--errors", "off"]


def is_hooked(console):
    return console.run("work(-1); print(hooked(work))") == "True"


def test_a_foreground_probe_and_its_cost_end_with_its_command(home):
    console = home.console(SOURCE, flags=QUIET)
    assert not is_hooked(console)
    watch = home.popen(FRAMETAP, "watch", "app", "__main__.work", "--lines", "--json")
    eventually(lambda: is_hooked(console))
    assert json.loads(watch.stdout.readline())["values"]["n"] == -1
    watch.send_signal(signal.SIGINT)
    watch.communicate()
    eventually(lambda: not is_hooked(console))


def test_the_agent_enforces_the_expiry_with_the_collector_gone(home):
    console = home.console(SOURCE, flags=QUIET)
    home.arm("watch", "__main__.work", "--ttl", "3s")
    assert is_hooked(console)
    home.cli("stop")
    eventually(lambda: not is_hooked(console))


def test_probes_survive_a_restart_and_reach_later_processes(home):
    first = home.console(SOURCE)
    probe = home.arm("watch", "__main__.work")
    os.kill(*home.collectors(), signal.SIGKILL)
    eventually(lambda: not home.collectors())
    first.run("work(1)")
    first.run("if os.fork() == 0: work(2); os._exit(0)")
    second = home.console(SOURCE)
    eventually(
        lambda: any(
            (row["id"], row["pid"], row["state"]) == (probe, second.process.pid, "armed")
            for row in home.ask("probes")
        )
    )
    second.run("work(3)")
    assert sorted(row["values"]["n"] for row in home.hits(3)) == [1, 2, 3]


def test_the_hit_limit_is_for_the_whole_fleet(home):
    consoles = [home.console(SOURCE, flags=QUIET) for _ in range(3)]
    for console in consoles:
        console.run("threading.Thread(target=trickle, daemon=True).start()")
    eventually(lambda: len(home.ask("ps")) == 3)
    assert len(home.ask("watch", "app", "__main__.work", "--hits", "10")) == 10
    eventually(lambda: not any(map(is_hooked, consoles)))


def test_pause_removes_every_hook_and_resume_restores_them(home):
    console = home.console(SOURCE, flags=["--calls", "all", "--errors", "all"])
    home.arm("watch", "__main__.work", "--when", "n > 0")
    home.cli("pause", "app")
    assert not is_hooked(console)
    console.run("work(1)")
    home.cli("resume", "app")
    console.run("work(2)")
    home.finish(console.process)
    assert [row["values"]["n"] for row in home.hits(1)] == [2]
    assert home.calls("work") == 1
    assert "paused" in home.cli("top", "app", "--json").stderr


def test_a_probe_on_everything_examines_a_share_and_says_so(home):
    console = home.console(SOURCE, flags=QUIET)
    probe = home.arm("watch", "*", "--when", "@duration > 1s")
    calls = int(console.run("flood(2)"))
    row = eventually(lambda: (row := home.probe(probe))["examined_share"] < 0.5 and row)
    assert 0 < row["examined"] < calls / 2


def test_probes_work_after_a_slow_sitecustomize(home):
    home.script("import time; time.sleep(0.3)", "sitecustomize.py")
    home.environment["PYTHONPATH"] = str(home.folder)
    console = home.console("def work(n): pass")
    home.arm("watch", "__main__.work")
    console.run("work(1)")
    assert home.hits(1)[0]["values"]["n"] == 1
