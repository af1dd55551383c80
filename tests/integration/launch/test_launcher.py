"""`frametap run` and `frametap config`, up to the point where a Python starts."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

import frametap

pytestmark = pytest.mark.once


def effective(result):
    assert (result.returncode, result.stderr) == (0, "")
    rows = map(json.loads, result.stdout.splitlines())
    return {row["option"]: (row["value"], row["source"]) for row in rows}


def test_the_command_keeps_the_pid_streams_and_exit_code(shell):
    script = "echo $$; exec frametap run sh -c 'echo $$; cat; echo oops >&2; exit 7'"
    result = shell("sh", "-c", script, stdin="typed")
    outer, inner, typed = result.stdout.split()
    assert (inner, typed, result.stderr, result.returncode) == (outer, "typed", "oops\n", 7)
    assert shell("frametap", "run", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


def test_flags_after_the_command_are_the_commands(shell):
    assert shell("frametap", "run", "--depth=3", "echo", "--depth", "--").stdout == "--depth --\n"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--servce", "a", "true"], 2, "did you mean --service?"),
        (["--calls", "some", "true"], 2, "--calls: calls cannot be 'some': use auto, all or off"),
        (["--service", "--", "true"], 2, "--service needs a value"),
        (["--label", "region", "true"], 2, "KEY=VALUE"),
        ([], 2, "name the command to run"),
        (["no-such-program"], 127, "cannot run no-such-program"),
        (["./app.py"], 126, "try `frametap run -- python ./app.py`"),
    ],
)
def test_wrong_usage(shell, tmp_path, arguments, code, message):
    (tmp_path / "app.py").touch()
    result = shell("frametap", "run", *arguments)
    assert (result.returncode, result.stdout) == (code, "")
    assert message in result.stderr


def test_help_lists_every_option(shell):
    text = shell("frametap", "run", "--help").stdout
    assert all(option.doc in text for option in frametap.Config.options.values())


def test_each_source_beats_the_one_before(shell, tmp_path):
    file = tmp_path / "frametap.toml"
    file.write_text("service = 'file'\ndepth = 1\nmax_items = 1\nwatch_rate = 1\n")
    options = effective(
        shell(
            *("frametap", "config", "--json", "--watch-rate", "4"),
            *("--watch", "m.a,m.b", "--watch", "m.c", "--label", 'say="\\hi"'),
            FRAMETAP_OPTIONS="v1~depth.2~max_items.2~watch_rate.2",
            FRAMETAP_MAX_ITEMS="3",
            FRAMETAP_WATCH_RATE="3",
        )
    )
    assert options["budget"] == (0.02, "default")
    assert options["service"] == ("file", f"{file}:1")
    assert options["depth"] == (2, "FRAMETAP_OPTIONS")
    assert options["max_items"] == (3, "FRAMETAP_MAX_ITEMS")
    assert options["watch_rate"] == (4, "--watch-rate")
    assert options["watch"] == (["m.a", "m.b", "m.c"], "--watch")
    assert options["labels"] == ({"say": '"\\hi"'}, "--label")


def test_the_table(shell):
    rows = [line.split() for line in shell("frametap", "config", "--buffer=16m").stdout.split("\n")]
    assert ["buffer", "16MB", "--buffer"] in rows


def test_a_flag_holds_in_a_child_even_at_its_default(shell, tmp_path):
    (tmp_path / "frametap.toml").write_text("depth = 1")
    child = ("frametap", "config", "--json")
    result = shell("frametap", "run", "--depth", "5", "--", *child, FRAMETAP_DEPTH="2")
    assert effective(result)["depth"][0] == 5


def test_a_named_file_holds_in_a_child_elsewhere(shell, tmp_path):
    (tmp_path / "prod.toml").write_text("depth = 1")
    child = ("sh", "-c", "cd / && frametap config --json")
    assert effective(shell("frametap", "run", "--config", "prod.toml", *child))["depth"][0] == 1


@pytest.mark.parametrize(
    ("file", "variables", "message"),
    [
        ("detph = 3", {}, "frametap.toml:1: unknown option detph: did you mean depth?"),
        ("", {"FRAMETAP_BUDGET": "lots"}, "FRAMETAP_BUDGET: budget cannot be 'lots'"),
        ("", {"FRAMETAP_SERVCE": "shop"}, "did you mean FRAMETAP_SERVICE?"),
        ("", {"FRAMETAP_CONFIG": "gone.toml"}, "gone.toml: No such file"),
        ("", {"FRAMETAP_CONFIG": "."}, "regular file"),
        pytest.param("a." * 32_000 + "a = 1", {}, "unknown option a", id="deep"),
        pytest.param(f"reveal_names = {[f'{n:/>200}' for n in range(300)]}", {}, "64KB", id="long"),
    ],
)
def test_a_bad_source_turns_only_the_agent_off(shell, tmp_path, file, variables, message):
    (tmp_path / "frametap.toml").write_text(file)
    result = shell("frametap", "run", "sh", "-c", "echo ran$PYTHONPATH", **variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (0, "ran\n", 1)
    assert message in result.stderr
    assert shell("frametap", "config", **variables).returncode == 1


@pytest.mark.parametrize(
    ("flags", "warns"), [("-uI", 1), ("-X dev -E", 1), ("-Wignore::Exception", 0)]
)
def test_python_flags_that_skip_the_agent_are_pointed_out(shell, flags, warns):
    result = shell("frametap", "run", "python", *flags.split(), "-V")
    assert result.stderr.count("call frametap.start()") == warns


@pytest.mark.parametrize(
    "site",
    [
        ".",
        "lib/python3.12/site-packages",
        "lib64/python3.9/site-packages",
        "lib/python3/dist-packages",
    ],
)
def test_the_package_is_found_in_each_layout(shell, tmp_path, site):
    prefix = tmp_path / "my [prefix]"
    for folder, time in ((site, 2), ("lib/python3.10/site-packages", 1)):
        marker = prefix / folder / "frametap/_boot/sitecustomize.py"
        marker.parent.mkdir(parents=True)
        marker.touch()
        os.utime(marker, (time, time))
    (prefix / "bin").mkdir()
    (tmp_path / "link").symlink_to(
        shutil.copy(Path(sys.executable).parent / "frametap", prefix / "bin")
    )
    result = shell("./link", "run", "printenv", "PYTHONPATH", PYTHONPATH="theirs")
    assert result.stdout == f"{prefix / site}/frametap/_boot:theirs\n"


def test_a_launcher_without_its_package_still_runs_the_command(shell, tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(Path(sys.executable).parent / "frametap", tmp_path / "bin")
    result = shell("bin/frametap", "run", "echo", "ran")
    assert result.stdout == "ran\n"
    assert "cannot find the frametap package" in result.stderr
    assert shell("bin/frametap", "ps").returncode == 1
