"""A part of CPython's own tests gives the same results under `--calls all` as without the agent.

docs/hosts.md says how to run it on other Pythons, and explains each difference.
"""

import json
import os
import sys

import pytest

from harness import FRAMETAP, PROGRAMS, ROOT, eventually

PYTHON = os.environ.get("REGRESSION_PYTHON", sys.executable)
MODULES = [
    "test_generators",
    "test_yield_from",
    "test_coroutines",
    "test_asyncgen",
    "test_exceptions",
    "test_raise",
    "test_frame",
    "test_sys_settrace",
    "test_sys_setprofile",
    "test_threading",
    "test_weakref",
    "test_gc",
]


@pytest.mark.debian
@pytest.mark.timeout(600)
@pytest.mark.parametrize("module", MODULES)
def test_the_results_are_the_same(home, module):
    def start(name, *launcher):
        folder = home.folder / name
        folder.mkdir()
        with open(folder / "log", "w") as log:
            command = [*launcher, PYTHON, PROGRAMS / "regression.py", module, "results"]
            process = home.popen(*command, cwd=folder, stderr=log)
        return folder, process

    def results(folder, process):
        process.communicate()
        assert process.returncode == 0, (folder / "log").read_text()
        return json.loads((folder / "results").read_text())

    runs = (
        start("plain"),
        start("agent", FRAMETAP, "run", "--service", "app", "--calls", "all", "--"),
    )
    plain, with_agent = (results(*run) for run in runs)
    assert list(plain.values()).count("passed") >= 10, (runs[0][0] / "log").read_text()
    assert with_agent.keys() == plain.keys()
    explained = (ROOT / "docs" / "hosts.md").read_text()
    different = [name for name in plain if plain[name] != with_agent[name] != "passed"]
    unexplained = [name for name in different if f"`{name.rpartition('.')[2]}`" not in explained]
    assert not unexplained, (runs[1][0] / "log").read_text()
    eventually(lambda: not home.uplinks())
    assert any(name.startswith(f"test.{module}.") for name in home.top())
