"""Each way to install gives a Frametap that does the main job, outside the checkout."""

import os
import re
import shlex
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

import harness
from harness import PROGRAMS, ROOT, eventually, tell

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
HIDDEN = (
    "grpc",
    "gpr",
    "protobuf",
    "absl",
    "stdc++",
    "cpp-httplib",
    "prometheus",
    "spdlog",
    "sqlite3",
)


@pytest.fixture
def ticker(home):
    del home.environment["PYTHONPATH"]
    return home.script((PROGRAMS / "ticker.py").read_text())


@pytest.fixture
def bare_host(home, pythons, wheel_venv, monkeypatch):
    """Commands become the wheel's, and see no checkout and none of the libraries of any build."""
    files = {path.resolve() for name in HIDDEN for path in LIBRARIES.glob(f"lib{name}*.so*")}
    assert any("libgrpc++" in path.name for path in files)
    lines = [shlex.join(["mount", "--bind", "/dev/null", str(path)]) for path in files]
    for folder in (pythons["3.11"].parents[2] / "wheel", ROOT):
        lines.append(shlex.join(["mount", "-t", "tmpfs", "none", str(folder)]))
    script = "\n".join([*lines, "echo ready", "read -r _"])
    holder = home.popen("unshare", "--map-root-user", "--mount", "sh", "-ec", script)
    assert holder.stdout.readline() == "ready\n", holder.stderr.read()

    enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
    wrapper = home.script(
        f'#!/bin/sh\nexec {shlex.join(enter)} {wheel_venv}/bin/frametap "$@"', "in"
    )
    wrapper.chmod(0o755)
    monkeypatch.setattr(harness, "FRAMETAP", str(wrapper))
    return enter


def start(home, python, script):
    return home.popen(harness.FRAMETAP, "run", "--service", "app", "--calls", "all", python, script)


def do_the_main_job(home, venv, ticker):
    service = start(home, venv / "bin/python", ticker)
    tell(service, 100)
    eventually(lambda: home.calls("tick") == 100)
    home.probe(home.arm("watch", "__main__.tick", "--when", "number == 150"), state="armed")
    tell(service, 100)
    assert home.hits(1)[0]["values"]["number"] == 150

    origin = home.cli("dashboard").stdout.partition("#")[0].rstrip("/")
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    assert b"main.js" in fetch(origin).read()
    assert len(fetch(origin + "/main.js").read()) > 100_000
    for pid in home.collectors() + home.uplinks():
        assert os.readlink(f"/proc/{pid}/exe").startswith(str(venv))
    home.finish(service)
    assert home.calls("tick") == 200


def test_the_wheel_needs_none_of_the_libraries_that_it_was_built_with(
    home, bare_host, wheel_venv, ticker
):
    do_the_main_job(home, wheel_venv, ticker)


def test_the_wheel_serves_every_python(home, bare_host, pythons, ticker):
    for python in pythons.values():
        service = start(home, python, ticker)
        tell(service, 10)
        home.finish(service)
    assert home.calls("tick") == 10 * len(pythons)
    versions = {re.sub(r"\.\d+(t?)$", r"\1", row["python"]) for row in home.ask("ps")}
    assert versions == pythons.keys()


def test_the_wheel_attaches_to_a_bare_python_of_another_version(home, bare_host, pythons, ticker):
    service = home.popen(*bare_host, pythons["3.14"], "-I", ticker)
    tell(service, 1)
    home.cli("attach", service.pid, "--service", "app", "--calls", "all")
    tell(service, 10)
    eventually(lambda: home.calls("tick") == 10)
    home.cli("detach", service.pid)
    home.finish(service)


def test_the_wheel_ignores_the_libraries_that_a_service_names(
    home, wheel_venv, ticker, monkeypatch
):
    for library in wheel_venv.glob("lib/*/site-packages/frametap/_lib/lib[agp]*"):
        home.script("no library", library.name)
    home.environment.update(
        LD_LIBRARY_PATH=str(home.folder), LD_PRELOAD=f"{LIBRARIES}/libstdc++.so.6"
    )
    monkeypatch.setattr(harness, "FRAMETAP", str(wheel_venv / "bin/frametap"))
    do_the_main_job(home, wheel_venv, ticker)


def test_an_extension_brings_nothing_that_could_clash(wheel_venv, pythons):
    extensions = list(wheel_venv.glob("lib/python3.11/site-packages/frametap/_native/*/_agent.so"))
    assert {path.parent.name for path in extensions} == pythons.keys()
    for path in extensions:
        symbols = subprocess.check_output(
            ["nm", "--dynamic", "--defined-only", "-j", path], text=True
        )
        assert symbols.split() == ["PyInit__agent"]
        for name in re.findall(
            r": \[(.*)\]", subprocess.check_output(["readelf", "-d", path], text=True)
        ):
            assert re.match(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|gcc_s))\.so", name)


def test_the_wheel_has_its_licences_and_no_path_of_the_build(wheel, pythons):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        for path in (ROOT, pythons["3.11"].parents[2]):
            assert [name for name in names if bytes(path) in archive.read(name)] == []
    licensed = {found[1] for name in names if (found := re.search("/bundled/([^/]+)/.", name))}
    assert licensed >= {"libgrpc", "libprotobuf", "libabseil", "openssl", "libstdcxx", "cli11"}
    assert "frametap/_web/licenses.txt" in names


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("source", ["git", "sdist"])
def test_a_build_from_source(home, source, ticker, monkeypatch):
    venv = home.folder / "venv"
    subprocess.check_call([sys.executable, "-m", "venv", venv])
    requirement = f"git+{ROOT.as_uri()}"
    if source == "sdist":
        subprocess.check_call([sys.executable, "-m", "build", "--sdist", "-o", home.folder, ROOT])
        [requirement] = home.folder.glob("*.tar.gz")
    # With these, ccache sees the commands of `./dev build`.
    like_dev = {
        "CXX": os.environ.get("CXX", "c++"),
        "TMPDIR": str(home.folder),
        "CCACHE_BASEDIR": str(home.folder),
    }
    command = [venv / "bin/pip", "install", "--config-settings=build-dir=build", requirement]
    subprocess.check_call(command, env={**os.environ, **like_dev}, cwd=home.folder)
    monkeypatch.setattr(harness, "FRAMETAP", str(venv / "bin/frametap"))
    do_the_main_job(home, venv, ticker)
