import contextlib
import json
import re
import socket
import sqlite3
import stat

import pytest

from harness import FRAMETAP, PROGRAMS, eventually, tell

pytestmark = pytest.mark.once


def test_readiness_logs_and_shutdown(home, shared):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(60)
        shared.start("--log-json", NOTIFY_SOCKET="@" + manager.getsockname()[1:].decode())
        assert manager.recv(100) == b"READY=1"
        home.cli(
            "pause", 'a"\n\\b', "--collector", f"unix:{shared.own_home}/collector.sock", code=1
        )
        shared.process.terminate()
        assert manager.recv(100) == b"STOPPING=1"
    assert shared.process.wait(60) == 0
    serving, audit, stopping = map(json.loads, shared.log.read_text().splitlines())
    assert (serving["msg"], serving["pid"]) == ("serving", str(shared.process.pid))
    assert (audit["msg"], audit["action"], audit["service"][:2]) == ("audit", "pause", 'a"')
    assert (stopping["msg"], stopping["level"]) == ("stopping", "info")


def test_metrics_and_a_backup_taken_under_load(home, shared):
    ticker = home.start(PROGRAMS / "ticker.py")
    tell(ticker, 100)
    eventually(lambda: home.calls("tick") == 100)
    backup = home.folder / "backup.sqlite"
    home.cli("backup", "-o", backup)
    tell(ticker, 1)
    eventually(lambda: home.calls("tick") == 101)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert not list(home.path.glob("*copy*"))

    shared.start("--store", backup)
    rows = shared.locally("top", "app")
    assert [row["calls"] for row in rows if row["function"] == "__main__.tick"] == [100]
    assert [entry["action"] for entry in shared.locally("audit")] == ["backup"]

    values = dict(re.findall(r"^frametap_(\S+) (\S+)$", home.cli("metrics").stdout, re.MULTILINE))
    assert values["processes"] == values["services"] == values["ingest_streams"] == "1"
    assert values['calls_total{code="OK",method="Backup"}'] == "1"
    for name in ["batches_stored_total", "store_bytes", "resident_memory_bytes"]:
        assert float(values[name]) > 0
    assert values["queries_running"] == values["batches_rejected_total"] == "0"


def test_old_data_expires_by_default_and_answers_say_so(home):
    home.run("-c", "def work(): pass\nwork()")
    home.cli("stop")
    with contextlib.closing(sqlite3.connect(home.path / "store.sqlite")) as store, store:
        store.execute("UPDATE profiles SET time_ns = time_ns - ?", [15 * 86400 * 10**9])
    eventually(lambda: "has expired" in home.cli("top", "app", "--since", "20d").stdout)
    assert "work" not in home.cli("top", "app", "--since", "20d").stdout
    assert "has expired" not in home.cli("top", "app", "--since", "13d").stdout


@pytest.mark.parametrize("flags", [("--keep", "7"), ("--max-size", "8"), ("--tokens", "absent")])
def test_bad_flags(home, flags):
    process = home.popen(FRAMETAP + "d", *flags)
    assert flags[0] in process.communicate(timeout=60)[1]
    assert process.returncode == 2


def test_a_collector_that_starts_by_itself_keeps_the_last_retention(home):
    collector = home.popen(FRAMETAP + "d", "--keep", "90d", "--max-size", "1GB")
    assert "serving" in collector.stderr.readline()
    home.cli("stop")
    assert "of 1GB and keeps 90d" in home.cli("doctor", code=None).stdout
