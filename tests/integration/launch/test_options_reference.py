"""Run this file with `.venv/bin/python` to write the reference in docs/options.md again."""

from pathlib import Path

import pytest

from frametap._native import _agent

PAGE = Path(__file__).parents[3] / "docs/options.md"
HEADING = "## Reference\n\n"


def current_page():
    rows = ["| Option | Flag | Default | Meaning | Values |", "|---|---|---|---|---|"]
    for name, doc, flag, accepts, default in _agent.describe_options():
        shown = f"`{default}`" if default else ""
        rows.append(f"| `{name}` | `{flag}` | {shown} | {doc} | {accepts} |")
    return PAGE.read_text().partition(HEADING)[0] + HEADING + "\n".join(rows) + "\n"


@pytest.mark.once
def test_the_reference_matches_the_declaration():
    assert PAGE.read_text() == current_page(), f"run: .venv/bin/python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(current_page())
