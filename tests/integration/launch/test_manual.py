"""The commands of the README and the tutorial, run as they stand, and the manual's links."""

import os
import re
import socket
import sys
from pathlib import Path

import pytest

from harness import ROOT, SHOP, eventually

pytestmark = pytest.mark.once
BIN = Path(sys.executable).parent


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def run(home, script, cwd):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    environment = {**home.environment, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + script.replace("18411", port)
    shell = home.popen("bash", "-ec", script, cwd=cwd, env=environment)
    output, errors = shell.communicate(timeout=110)
    assert shell.returncode == 0, errors
    return output


@pytest.mark.tools
def test_the_tutorial(home):
    script = "".join(blocks("docs/tutorial.md", "sh")).replace(".venv/bin", str(BIN))
    output = run(home, script, ROOT)
    for line in "".join(blocks("docs/tutorial.md", "text")).splitlines():
        # Figures differ from run to run, and are marked if they are estimates.
        figure = re.compile(r"[\d.,]+([mnu]?s)?|-")
        words = [r"\S+( ±\S+)?" if figure.fullmatch(w) else re.escape(w) for w in line.split()]
        assert re.search(" +".join(words), output), line


def test_the_readme(home):
    building, using, installing = blocks("README.md", "sh")
    # CI runs the second of these, and a test of its own the demo.
    assert re.findall(r"^\./dev (\w+)", building, re.M) == ["demo", "test"]
    # `./dev test --packages` runs these on a new wheel.
    assert re.findall(r"^\S+ \S+", installing, re.M) == ["./dev wheel", "pip install"]

    start, *questions = filter(None, re.sub(" +#.*", "", using).splitlines())
    load = "sleep 2; python load.py --port 18411 --rate 300 --seconds 100 >/dev/null &"
    serve = f"GUNICORN_CMD_ARGS='-b 127.0.0.1:18411' {start} &"
    arrival = "until frametap errors shop 2>/dev/null | grep -q KeyError; do sleep 0.2; done"
    output = run(home, "\n".join([serve, load, arrival, *questions]), SHOP)
    for expected in ["KeyError", "['weight_g']", "pricing.active_rules", "subtotal = ", "http://"]:
        assert expected in output
    eventually(lambda: not home.uplinks())


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub("```.*?```|`.*?`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\(([^#:)]*)(?:#([^)]+))?\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page.name, path, anchor)
