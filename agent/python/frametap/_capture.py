"""The agent's capture, for values at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from frametap._native import _agent


class CapturedValue(NamedTuple):
    """All that a capture holds about one value, apart from its children."""

    type_name: str
    value: Any
    """As in `Capture.values`."""
    text: str
    """As the command line shows it."""
    length: int | None
    """The true length of a string or container."""
    omitted: str | None
    """Why all or part of it was left out."""
    redacted: str | None
    """Why all or part of it was hidden."""


if TYPE_CHECKING:
    from frametap._native.capture_binding import Capture as Capture
else:
    Capture = _agent.load_capture(CapturedValue)

capture = _agent.capture
