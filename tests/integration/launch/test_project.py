"""The packaging, and the checks that guard the repository."""

import os
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.tools
@pytest.mark.timeout(1200)
def test_pip_installs_a_working_package(shell, tmp_path):
    # ./dev's compiler and a folder beside its own give the commands that ccache has already seen.
    build = f"--config-settings=build-dir={ROOT}/build-pip"
    for command in (("python", "-m", "venv", "venv"), ("venv/bin/pip", "install", build, ROOT)):
        result = shell(*command, CXX=os.environ.get("CXX", "c++"))
        assert result.returncode == 0, result.stdout + result.stderr

    code = "import sys; print(sys.modules['frametap'].__file__)"
    result = shell("venv/bin/frametap", "run", "venv/bin/python", "-c", code)
    assert (result.stdout.startswith(str(tmp_path)), result.stderr) == (True, "")
    assert shell("venv/bin/frametap", "ps").returncode == 0
    assert shell("venv/bin/frametapd", "--help").returncode == 0


@pytest.mark.once
@pytest.mark.parametrize(
    ("path", "line", "allowed"),
    [
        ("agent/hook/a.cc", '#include "agent/capture/b.h"', True),
        ("agent/capture/a.cc", '#include "agent/hook/b.h"', False),
        ("client/cli/a.cc", '#include "server/store/b.h"', False),
        ("proto/model/a.cc", '#include "absl/status/status.h"', False),
        ("agent/uplink/a.cc", '#include "absl/status/status.h"', True),
        ("agent/hook/a.cc", "#if PY_VERSION_HEX >= 0x030C0000", False),
        ("agent/cpython/a.cc", "#if PY_VERSION_HEX >= 0x030C0000", True),
        ("agent/novel/a.cc", "", False),
    ],
)
def test_the_layering_check(path, line, allowed):
    problems = runpy.run_path(os.fspath(ROOT / "tests/lint/layering.py"))["problems"]
    assert (problems(path, line) == []) == allowed
