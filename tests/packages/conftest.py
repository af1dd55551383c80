"""`./dev test --packages` runs this folder, once the wheel is in dist/."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT


@pytest.fixture(scope="session")
def pythons():
    """Each supported interpreter, by version."""
    folders = map(Path, os.environ["TEST_PYTHONS"].splitlines())
    return {folder.name.removeprefix("python-"): folder / "bin/python" for folder in folders}


@pytest.fixture(scope="session")
def wheel():
    [path] = ROOT.glob("dist/*.whl")
    return path


@pytest.fixture(scope="session")
def wheel_venv(wheel, pythons, tmp_path_factory):
    """The wheel under 3.11, installed with no index and no compiler."""
    venv = tmp_path_factory.mktemp("wheel")
    subprocess.check_call([pythons["3.11"], "-m", "venv", venv])
    subprocess.check_call([venv / "bin/pip", "install", "--no-index", wheel], env={"PATH": ""})
    return venv
