"""How the agent gets into a Python, and what it leaves alone."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import frametap

RUN = ("frametap", "run", "--")
BARE_PYTHON = os.path.realpath(sys.executable)  # Outside the venv, so it has no frametap.
SHOW_STATE = "import sys; print(sys.path, sys.modules.get('sitecustomize'))"
SHOW_OPTIONS = "import os; print(os.environ['FRAMETAP_OPTIONS'])"


def output(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_importing_the_package_imports_nothing_else(shell):
    code = "import sys; old = {*sys.modules}; import frametap; print({*sys.modules} - old)"
    assert output(shell("python", "-c", code)) == "{'frametap'}\n"


def test_every_public_name_loads():
    assert all(getattr(frametap, name) for name in frametap.__all__)
    assert {*frametap.__all__} <= {*dir(frametap)}
    assert not hasattr(frametap, "absent")


def test_starting_loads_no_module_from_disk_but_ours(shell):
    show = ("python", "-c", "import sys; print(*sys.modules)")
    added = {*output(shell(*RUN, *show)).split()} - {*output(shell(*show)).split()}
    assert "frametap._native._agent" in added
    assert {name.partition(".")[0] for name in added} <= {"frametap", *sys.builtin_module_names}


def test_a_python_without_frametap_gets_the_agent_and_nothing_more(shell):
    bare = (BARE_PYTHON, "-c", SHOW_STATE)
    assert output(shell(*RUN, *bare)) == output(shell(*bare))
    code = "import frametap; print(frametap.Config().depth)"
    assert output(shell(*RUN, BARE_PYTHON, "-c", code)) == "5\n"


@pytest.mark.parametrize(
    "source", ["print('theirs')", "raise KeyError('theirs')", "import absent_module", "oops("]
)
def test_the_applications_sitecustomize_runs_as_without_us(shell, tmp_path, source):
    (tmp_path / "sitecustomize.py").write_text(source)
    command = ("python", "-c", SHOW_STATE)
    alone = shell(*command, PYTHONPATH=str(tmp_path))
    with_agent = shell(*RUN, *RUN, *command, PYTHONPATH=str(tmp_path))
    assert (with_agent.stdout, with_agent.stderr) == (alone.stdout, alone.stderr)


def assert_untouched(shell, launcher, python, reason):
    command = (python, "-c", SHOW_STATE + "; print('frametap' in sys.modules)")
    result = shell(launcher, "run", *command)
    assert (result.returncode, result.stdout) == (0, output(shell(*command)))
    assert result.stderr.count("\n") == 1
    assert reason in result.stderr


def test_a_python_with_no_extension_runs_untouched(shell, tmp_path):
    without = shutil.ignore_patterns("3.*", "_bin")
    shutil.copytree(frametap.__path__[0], tmp_path / "target/frametap", ignore=without)
    (tmp_path / "target/bin").mkdir()
    launcher = shutil.copy(Path(sys.executable).parent / "frametap", tmp_path / "target/bin")
    assert_untouched(shell, launcher, "python", "was not built for cpython 3.")


@pytest.mark.tools
def test_python_2_runs_untouched(shell):
    assert_untouched(shell, "frametap", "python2.7", "needs CPython 3.9 to 3.15, not 2.7")


def test_start_passes_its_options_to_child_pythons(shell, tmp_path):
    (tmp_path / "shop.py").write_text(
        "import frametap, subprocess, sys\n"
        "assert frametap.start(depth=5) is True\n"
        "subprocess.run([sys.executable, '-c', *sys.argv[1:]], cwd='/')\n"
    )
    child = "import sys; assert 'frametap' in sys.modules; " + SHOW_OPTIONS
    result = shell("python", "shop.py", child, FRAMETAP_DEPTH="2")
    assert output(result) == "v1~service.shop~depth.5\n"


@pytest.mark.parametrize("options", ["dept=1", "depth=object()", "service='\\ud800'"])
def test_start_reports_a_bad_option_and_changes_nothing(shell, options):
    code = f"import frametap, os; print(frametap.start({options}), os.getenv('PYTHONPATH'))"
    result = shell("python", "-c", code)
    assert (result.stdout, result.stderr.count("\n")) == ("False None\n", 1)


def test_start_survives_a_missing_stderr(shell):
    code = "import frametap, sys; sys.stderr = None; print(frametap.start(dept=1))"
    assert output(shell("python", "-c", code)) == "False\n"
