"""The programs in client/examples, run as their readers would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import frametap
from harness import PROGRAMS, ROOT, eventually, tell

EXAMPLES = ROOT / "client" / "examples"
PYTHONS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "frametap")


@pytest.fixture
def ticker(home):
    ticker = home.start(PROGRAMS / "ticker.py")
    tell(ticker, 7000)
    eventually(lambda: home.calls("tick") == 7000)
    return ticker


def check_the_python_example(home, ticker, python, **variables):
    environment = {**home.environment, **variables}
    example = home.popen(python, "-Werror", EXAMPLES / "python/busiest.py", "app", env=environment)

    def has_ended():
        tell(ticker, 1 if home.ask("probes") else 0)
        return example.poll() is not None

    eventually(has_ended, 60)
    output, errors = example.communicate()
    assert (example.returncode, errors) == (0, "")
    assert output.startswith("7000 __main__.tick\n")
    assert output.splitlines()[-1].startswith("__main__.tick {")


@pytest.mark.once
def test_python(home, ticker):
    check_the_python_example(home, ticker, sys.executable)


@pytest.mark.tools
@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_python_with_the_newest_grpcio_and_protobuf_of(version, home, ticker, tmp_path):
    python, site = PYTHONS / f"python-{version}/bin/python", tmp_path / "site"
    install = ["install", "-q", "--no-compile", "--only-binary", ":all:", "--target", site]
    subprocess.check_call([python, "-m", "pip", *install, *extra()])
    (site / "frametap").symlink_to(Path(frametap.__file__).parent)
    check_the_python_example(home, ticker, python, PYTHONPATH=str(site))


def extra():
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return project["optional-dependencies"]["client"]


@pytest.mark.tools
@pytest.mark.timeout(600)
def test_cpp_against_the_installed_package(home, ticker, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    for arguments in (
        ["--install", ROOT / "build", "--component", "cpp", "--prefix", prefix],
        ["-S", EXAMPLES / "cpp", "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", build],
    ):
        subprocess.check_call(["cmake", *arguments])
    assert [path.name for path in (prefix / "include").iterdir()] == ["frametap"]
    assert not any(str(ROOT) in path.read_text() for path in prefix.rglob("*.cmake"))

    output, errors = home.popen(build / "busiest", "app").communicate()
    assert (output.splitlines()[0], errors) == ("7000 __main__.tick", "")
    assert "did you mean app?" in home.popen(build / "busiest", "apq").communicate()[1]
    elsewhere = {**home.environment, "FRAMETAP_HOME": str(tmp_path / "other")}
    _, errors = home.popen(build / "busiest", "app", env=elsewhere).communicate()
    assert "`frametap ps` starts one" in errors


@pytest.mark.tools
def test_grpcurl(home, ticker):
    output, errors = home.popen(EXAMPLES / "grpcurl/busiest.sh", "app").communicate()
    assert errors == ""
    first = json.loads(output)["functions"][0]
    assert (first["function"]["name"], first["calls"]) == ("__main__.tick", "7000")
