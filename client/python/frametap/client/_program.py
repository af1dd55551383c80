"""Asks the command line's program, so that both find a collector and read times alike."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from frametap.client._errors import Error, InvalidArgument

_PROGRAM = Path(__file__).parents[1] / "_bin" / "frametap-cli"
_WRONG_USAGE = 2


def ask(*words: str, stdin: str = "", environment: Mapping[str, str] | None = None) -> Any:
    done = subprocess.run(
        [_PROGRAM, *words],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=environment,
        close_fds=False,  # Else Python 3.9 would fork, which gRPC does not survive.
    )
    if done.returncode:
        kind = InvalidArgument if done.returncode == _WRONG_USAGE else Error
        raise kind(done.stderr.strip().removeprefix("frametap: ") or f"{_PROGRAM} failed")
    return json.loads(done.stdout)
