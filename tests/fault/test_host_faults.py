"""The host misbehaves: processes are killed, the disk fills, memory is overwritten, time jumps."""

import contextlib
import os
import random
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from faults import ALL_TIME, ROUNDS, Ledger, assert_nothing_lost, stored

from harness import FRAMETAP, PROGRAMS, eventually

pytestmark = pytest.mark.once


def kill_one(home, pids):
    """Kills the one process that `pids` lists, once there is one."""
    pid = eventually(pids)[0]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: pid not in pids())


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("victims", [["collector", "worker"], ["collector", "worker", "uplink"]])
def test_kills_at_random(home, victims, seed):
    choices = random.Random(seed)
    home.environment["FRAMETAP_UPLINK"] = "one for all, as under a prefork server"
    home.ask("ps")
    steady, worker = Ledger(home), Ledger(home)
    killed = []
    for victim in choices.sample(victims * 3, 3 * len(victims)):
        steady.advance(choices.randrange(1, 150))
        if victim == "worker":
            worker.process.kill()
            worker.process.wait()
            killed.append(worker)
            worker = Ledger(home)
        elif victim == "uplink":
            kill_one(home, home.uplinks)
        else:
            kill_one(home, home.collectors)
            steady.advance(choices.randrange(1, 50))
            home.ask("ps")  # Starts it again.
    if "uplink" in victims:
        # What a dead uplink held cannot be counted, but calls arrive again and the gap is told.
        resumed = f"worker == {steady.process.pid} and number > {steady.made()}"
        eventually(lambda: home.ask("snapshots", "app", "--where", resumed, code=None))
    steady.end()
    worker.end()

    calls, snapshots = stored(home)
    made = sum(ledger.made() for ledger in [steady, worker, *killed])
    if "uplink" in victims:
        assert 0 < calls <= made
        assert "uplinks that died" in home.cli("top", "app").stdout
    else:
        # A worker can be killed between counting a call and making it.
        assert made - len(killed) <= len(snapshots) <= calls <= made
        assert home.dropped() == 0


def test_a_long_outage_takes_bounded_memory_and_counts_every_loss(home):
    def uplink_mb():
        status = Path(f"/proc/{uplink}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1024

    ledger = Ledger(home, "--backlog", "1MB", note_lines=50)
    eventually(lambda: home.calls("tick"))
    [uplink] = home.uplinks()
    home.cli("stop")
    ledger.advance(300)
    when_full = uplink_mb()
    ledger.advance(1200 * ROUNDS)  # 12 MB of snapshots a round.
    assert uplink_mb() < when_full + 6
    ledger.end()

    calls, snapshots = stored(home)
    assert home.dropped() > 0
    assert calls + len(snapshots) + home.dropped() == 2 * ledger.made()
    assert "overflowed the backlog" in home.cli("top", "app").stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_full_disk(home):
    disk = home.folder / "disk"
    disk.mkdir()
    serve = f"mount -t tmpfs -o size=64m none {disk}; exec {FRAMETAP}d --store {disk}/store.sqlite"
    collector = home.popen("unshare", "--mount", "sh", "-ec", serve)
    assert "serving" in collector.stderr.readline()
    ledger = Ledger(home)
    eventually(lambda: home.calls("tick"))

    ballast = Path(f"/proc/{collector.pid}/root{disk}/ballast")
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(64 << 20))
    assert any("cannot store" in line and "full" in line for line in collector.stderr)
    ledger.advance(200)
    assert home.calls("tick")  # It still answers.
    ballast.unlink()
    assert_nothing_lost(home, ledger)
    assert collector.poll() is None


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def overwrite_buffer(pid, choices, wanted):
    """Puts noise in a share of those words of the shared memory that `wanted` takes."""
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
    [line] = [line for line in mappings if "memfd:frametap" in line]
    start, end = (int(text, 16) for text in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        for page in range(start, end, 4096):
            data = os.pread(memory.fileno(), 4096, page)
            for index, (word,) in enumerate(struct.iter_unpack("Q", data.rstrip(b"\0") and data)):
                if wanted(page - start + 8 * index, word) and choices.random() < 0.2:
                    os.pwrite(memory.fileno(), choices.randbytes(8), page + 8 * index)


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("part", ["data", "header"])
def test_a_corrupt_buffer(home, part, seed):
    ledger = Ledger(home, "--buffer", "1MB")
    eventually(lambda: home.calls("tick"))
    [uplink] = home.uplinks()
    wanted = {"data": lambda at, word: word and at > 1 << 18, "header": lambda at, _: at < 1024}
    with stopped(uplink):
        ledger.advance()
        overwrite_buffer(ledger.process.pid, random.Random(seed), wanted[part])
    resumed = f"number > {ledger.made() + 50}"
    eventually(lambda: home.ask("snapshots", "app", "--where", resumed, code=None))
    ledger.end()
    eventually(lambda: not home.uplinks())
    [row] = [row for row in home.ask("top", "app", *ALL_TIME) if row["function"] == "__main__.tick"]
    assert row["calls"] == ledger.made() or row["has_gaps"]
    if part == "data":
        assert "could not be decoded" in home.cli("top", "app").stdout
        assert "died" not in home.cli("top", "app").stdout


def test_clock_steps(home):
    def errors():
        return sum(row["count"] for row in home.ask("errors", "app", *ALL_TIME))

    library, step = home.folder / "clock_step.so", home.folder / "step"
    subprocess.check_call(["cc", "-shared", "-fPIC", PROGRAMS / "clock_step.c", "-o", library])
    step.write_bytes(bytes(8))
    preloaded = f"{home.environment.get('LD_PRELOAD', '')} {library}"
    home.environment.update(LD_PRELOAD=preloaded, CLOCK_STEP_FILE=str(step))
    ledger = Ledger(home, "--errors", "all")
    eventually(lambda: home.calls("tick"))
    for seconds in (3600, -3600):
        with step.open("r+b") as file:
            file.write(struct.pack("q", seconds))
        ledger.advance(200)
        made = ledger.made()
        eventually(lambda: errors() >= made // 10)
    assert_nothing_lost(home, ledger)
    assert errors() == ledger.made() // 10
    assert all(row["total_ns"] < 60e9 for row in home.ask("top", "app", *ALL_TIME))
    assert not home.ask("snapshots", "app", "--where", "@duration > 60s", *ALL_TIME)
