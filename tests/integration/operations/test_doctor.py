import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import FRAMETAP, eventually

pytestmark = pytest.mark.once

WAIT = ["-c", "print(flush=True); input()"]


@pytest.fixture
def service(tmp_path):
    """`doctor` looks at the whole host, where other tests run services too."""
    return f"doctor-{os.getpid()}-{tmp_path.name}"


def start(home, service, *command, flags=(), **options):
    process = home.popen(FRAMETAP, "run", "--service", service, *flags, "--", *command, **options)
    process.stdout.readline()
    return process


def finds(home, service, check, *flags):
    """The text and remedy of the problems that the check finds."""
    rows = home.ask("doctor", service, *flags, code=None)
    rows = [row for row in rows if (row["check"], row["level"]) == (check, "problem")]
    return " ".join(row["text"] + " " + row["remedy"] for row in rows)


def test_a_service_from_absent_to_healthy_to_paused(home, service):
    assert "frametap run" in finds(home, service, "service")
    process = start(home, service, sys.executable, *WAIT, flags=["--calls", "off"])
    eventually(lambda: home.ask("ps"))
    assert "--calls auto" in home.cli("doctor", service).stdout
    assert f"did you mean {service}?" in finds(home, service + "s", "service")
    home.cli("pause", service)
    assert "frametap resume" in eventually(lambda: finds(home, service, "paused"))
    assert "1 problem" in home.cli("doctor", service, code=1).stderr
    home.finish(process, code=1, stderr=None)
    assert "The last did at" in finds(home, service, "service")


def test_pythons_that_run_without_the_agent(home, service):
    isolated = start(home, service, "env", sys.executable, "-I", *WAIT)
    lost = start(home, service, "env", "PYTHONPATH=/", sys.executable, *WAIT)
    found = finds(home, service, "bootstrap")
    assert f"{isolated.pid} runs without the agent: Python was started with -E, -I or -S" in found
    assert f"{lost.pid} runs without the agent: something replaced the PYTHONPATH" in found

    start(home, service, "env", "FRAMETAP_DEPTH=deep", sys.executable, *WAIT)
    assert "FRAMETAP_DEPTH" in finds(home, service, "options")

    package = Path(__import__("frametap").__file__).parent
    bare = home.folder / "frametap"
    shutil.copytree(package, bare, ignore=shutil.ignore_patterns("3.*", "_bin"))
    start(home, service, "env", f"PYTHONPATH={bare}/_boot", sys.executable, *WAIT)
    assert "not built for Python 3." in finds(home, service, "python")

    home.environment["FRAMETAP_PROBE_DENY"] = "shop/auth.py"
    assert "probe_deny cannot be" in finds(home, service, "options")


def test_another_home(home, service):
    start(home, service, sys.executable, *WAIT)
    eventually(home.uplinks)
    elsewhere = f"unix:{home.folder}/none.sock"
    assert "cannot reach" in finds(home, service, "collector", "--collector", elsewhere)
    assert f"FRAMETAP_HOME={home.path}" in finds(home, service, "home", "--collector", elsewhere)


def test_a_wrong_token(home, shared, service):
    shared.set_up()
    shared.be("service")
    token = shared.folder / "service" / "token"
    right = token.read_text()
    token.write_text(right[:-3])
    start(home, service, sys.executable, *WAIT)
    assert "does not know the token" in finds(home, service, "token")
    shared.be("engineer")
    assert "does not know the token" in eventually(lambda: finds(home, service, "uplink"))
    assert "denied a call" in home.cli("doctor", service, code=1).stdout

    token.write_text(right)  # The uplink reads it again by itself.
    eventually(lambda: home.cli("doctor", service, code=None).returncode == 0)
