"""Help, and completion in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys

import pytest

from harness import FRAMETAP, PROGRAMS, ROOT, eventually, tell

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def on_path(home):
    programs = home.folder / "bin"
    programs.mkdir()
    for name in ("frametap", "frametapd"):
        (programs / name).symlink_to(os.path.join(os.path.dirname(FRAMETAP), name))
    home.environment["PATH"] = f"{programs}:/usr/bin:/bin"
    home.environment["HOME"] = str(home.folder)


def complete(home, line):
    lines = home.cli("__complete", *line.split(" "), code=None).stdout.splitlines()
    return [line.partition("\t")[0] for line in lines]


def test_every_command_has_help_with_an_example_that_is_right(home):
    names = re.findall(r"^  ([a-z]+) {2,}[A-Z]", home.cli("--help").stdout, re.MULTILINE)
    assert sorted(names) == complete(home, "") and {"run", "top", "completion"} <= set(names)
    assert all(f"`frametap {name}" in (ROOT / "docs/commands.md").read_text() for name in names)
    nested = [[name, each] for name in ("probes", "token") for each in complete(home, name + " ")]
    assert ["probes", "rm"] in nested

    # The examples name a process and a server, for which these stand in.
    bystander = home.popen("sleep", "600")
    (home.folder / "bin/gunicorn").symlink_to(shutil.which("true"))
    for words in [[name] for name in names] + nested:
        text = home.cli(*words, "--help").stdout
        assert home.cli("help", *words).stdout == text
        [example] = re.findall(r"^Example:\n  (.*)", text, re.MULTILINE)
        assert " ".join(["frametap", *words]) in example
        shell = home.popen("bash", "-c", re.sub(r"tach \d+", f"tach {bystander.pid}", example))
        _, errors = shell.communicate()
        assert shell.returncode in (0, 1), f"{example}: {errors}"  # 2 is wrong usage.


def test_a_missing_argument_shows_the_example(home):
    errors = home.cli("watch", "shop", code=2).stderr
    assert "TARGET is required, as in:\n  frametap watch shop shop." in errors
    assert "`frametap token add --help`" in home.cli("token", "add", code=2).stderr
    assert "bash, zsh or fish" in home.cli("completion", "csh", code=2).stderr


def test_what_completes(home):
    assert complete(home, "top ") == [] and not home.path.exists()
    tell(home.start(PROGRAMS / "ticker.py"), 1)
    eventually(lambda: home.calls("tick"))
    for line, expected in {
        "tr": ["trace"],
        "top ": ["app"],
        "top --since 1h a": ["app"],
        "top app --so": ["--sort"],
        "top app --sort p": ["p50", "p99"],
        "top app --sort=s": ["--sort=self"],
        "watch app --json __main__.ti": ["__main__.tick"],
        "flame app -o ": [],
        "probes ": ["app", "rm"],
        "probes rm --js": ["--json"],
        "token add ana --role r": ["read"],
        "run --calls a": ["all", "auto"],
        "run -- gunicorn --w": [],
        "run gunicorn --w": [],
        "attach 1 --ch": ["--children"],
        f"top --collector unix:{home.folder}/nothing ": [],
    }.items():
        assert complete(home, line) == expected, line


def test_a_name_that_a_shell_would_act_on_is_not_offered(home):
    for name in ("$(id)", "plain"):
        command = [FRAMETAP, "run", "--service", name, sys.executable, "-c", ""]
        home.finish(home.popen(*command))
    assert len(home.ask("ps")) == 2 and complete(home, "top ") == ["plain"]


SHELLS = {
    "bash": (["bash", "--norc"], "source <(frametap completion bash)"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -uD; source <(frametap completion zsh)"),
    "fish": (["fish", "--no-config"], "frametap completion fish | source"),
}


@pytest.mark.parametrize(
    "name", ["bash", *(pytest.param(name, marks=pytest.mark.tools) for name in ("zsh", "fish"))]
)
def test_the_tab_key(home, name):
    home.run("-c", "def f(): pass\nf()")
    command, set_up = SHELLS[name]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command],
        env={**home.environment, "TERM": "dumb"},
        cwd=home.folder,
        **streams,
    )
    screen = bytearray()

    def enter(line, expected):
        def shows_it():
            while select.select([keyboard], [], [], 0)[0]:
                screen.extend(os.read(keyboard, 4096))
            return expected.encode() in screen

        os.write(keyboard, line.encode() + b"\n")
        try:
            eventually(shows_it, 10)
        finally:
            print(screen.decode(errors="replace"))

    try:
        enter(f"{set_up}; printf '%s-%s\\n' is ready", "is-ready")
        enter("frametap top a\t --so\t cal\t --js\t", '"function": "__main__.f"')
        (home.folder / "picture.svg").touch()
        enter("frametap fla\t app -o pic\t", "Wrote picture.svg")
        enter("frametap export app -o out --format=fol\t", "Its numbers are nanoseconds")
    finally:
        shell.kill()
        shell.wait()
        os.close(keyboard)
        os.close(terminal)
