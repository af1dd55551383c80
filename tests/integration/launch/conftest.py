import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


@pytest.fixture
def shell(tmp_path, launch_home):
    """Runs a command in an empty folder, with this venv's programs first on PATH."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FRAMETAP_", "PYTHON"))
    }
    inherited.update(PATH=f"{BIN}:{os.environ['PATH']}", FRAMETAP_HOME=str(launch_home))

    def run(*command, stdin="", **variables):
        environment = {**inherited, **variables}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, input=stdin, capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="session")
def launch_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    yield home
    subprocess.run([BIN / "frametap", "stop"], env={"FRAMETAP_HOME": str(home)})
    shutil.rmtree(home)  # An uplink with unsent data waits as long as its home exists.
