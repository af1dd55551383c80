"""Seeing each frame before it runs, and running other code in its place."""

from __future__ import annotations

from types import CodeType
from typing import NamedTuple

from frametap._native import _agent

_agent.load_frames()

FrameProxy = _agent.FrameProxy
set_eval_frame = _agent.set_eval_frame


class CustomCode(NamedTuple):
    """A frame callback's answer. Any object with these two attributes will do."""

    code: CodeType | None
    """Runs in place of the frame's own code. None lets the frame run."""

    disable_eval_frame: bool = False
    """Whether to keep this call's callees from the callback."""
