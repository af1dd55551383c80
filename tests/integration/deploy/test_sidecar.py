"""`frametap uplink`, with the service and the sidecar each the first process of a container."""

import os
import signal
import stat
from pathlib import Path

import pytest

from harness import FRAMETAP, PROGRAMS, Console, eventually, tell

pytestmark = pytest.mark.once


@pytest.fixture
def address(home, tmp_path_factory):
    yield f"unix:{tmp_path_factory.mktemp('run')}/uplink.sock"
    for process in home._started:
        process.kill()  # `unshare` ignores SIGTERM.


def start_container(home, *command):
    own = ("--map-root-user", "--pid", "--mount-proc", "--fork", "--kill-child")
    return home.popen("unshare", *own, *command)


def start_sidecar(home, address):
    home.ask("ps")  # A collector that the sidecar started would end with it.
    sidecar = start_container(home, FRAMETAP, "uplink", address)
    assert "serving" in sidecar.stderr.readline()
    return sidecar


def start_service(home, address, script=PROGRAMS / "ticker.py"):
    """It has no network, and no home in which to find a collector."""
    variables = ("env", f"FRAMETAP_UPLINK={address}", "FRAMETAP_HOME=/proc/none")
    run = (FRAMETAP, "run", "--service", "app", "--calls", "all", "--")
    python = Path(FRAMETAP).with_name("python")
    return start_container(home, "unshare", "--net", *variables, *run, python, script)


def first_process(container):
    return int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())


def test_calls_probes_and_children_go_through_it_and_it_outlasts_them(home, address):
    sidecar = start_sidecar(home, address)
    source = "import os\ndef work(number): pass\n" + (PROGRAMS / "console_loop.py").read_text()
    service = Console(start_service(home, address, home.script(source)))
    assert service.run("print(os.getpid())") == "1"
    eventually(lambda: home.ask("ps"))
    home.probe(home.arm("watch", "__main__.work", "--when", "number == 7"), state="armed")
    service.run("work(7); os.wait() if os.fork() else (work(8), os._exit(0))")
    assert home.hits(1)[0]["values"]["number"] == 7

    os.kill(first_process(sidecar), signal.SIGTERM)
    service.run("work(9)")
    home.finish(service.process)
    assert sidecar.wait() == 0
    assert (home.calls("work"), len(home.ask("ps"))) == (3, 2)
    assert home.ask("crashes", "app") == []


def test_killing_the_first_process_loses_nothing(home, address):
    sidecar = start_sidecar(home, address)
    ticker = start_service(home, address)
    tell(ticker, 1000)
    os.kill(first_process(ticker), signal.SIGKILL)
    eventually(lambda: home.ask("crashes", "app", code=None))
    assert (home.calls("tick"), sidecar.poll()) == (1000, None)


def test_a_service_finds_a_sidecar_that_is_late_or_restarted(home, address):
    ticker = start_service(home, address)
    tell(ticker, 5)
    for _ in range(2):
        sidecar = start_sidecar(home, address)
        before = home.calls("tick")
        eventually(lambda: tell(ticker, 1) and home.calls("tick") > before)
        assert "uplink" in home.cli("top", "app", "--json").stderr  # The gap.
        assert len(home.ask("ps")) == 1
        os.kill(first_process(sidecar), signal.SIGKILL)
        sidecar.wait()
    home.finish(ticker)


def test_a_service_runs_on_and_says_so_if_no_sidecar_can_come(home, address):
    ticker = start_service(home, address + "/in/no/folder")
    assert tell(ticker, 5) == 5
    assert f"cannot reach the uplink at {address}/in/no/folder: No such" in ticker.stderr.readline()


def test_the_socket_is_for_its_user_and_group_and_is_never_taken_over(home, address):
    start_sidecar(home, address)
    assert stat.filemode(os.stat(address.removeprefix("unix:")).st_mode) == "srw-rw----"
    notes = home.script("kept", "notes")
    for taken in (address, f"unix:{notes}"):
        assert "choose another path" in home.cli("uplink", taken, code=1).stderr
    assert notes.read_text() == "kept"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "absolute path"),
        (["unix:relative"], 2, "absolute path"),
        (["--redact-names", "iban", "unix:/proc/none"], 2, "set it on the service"),
        (["unix:/proc/none/socket"], 1, "cannot listen at /proc/none/socket"),
        (["unix:/proc/" + "x" * 200], 1, "too long"),
    ],
)
def test_refusals(home, arguments, code, message):
    assert message in home.cli("uplink", *arguments, code=code).stderr
