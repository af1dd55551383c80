"""Recording a thread's trace events in process, with no agent or collector."""

from __future__ import annotations

from collections.abc import Callable

from frametap._native import _agent

_agent.load_record()

Event = _agent.Event
IncompleteRecording = _agent.IncompleteRecording
Recording = _agent.Recording


def record(
    *,
    lines: bool = True,
    c_calls: bool = False,
    on_event: Callable[[Event], object] | None = None,
    max_events: int = 10_000_000,
) -> Recording:
    """Records this thread's calls, lines, returns and exceptions, inside a `with`.

    `on_event` gets each event as it happens. If it raises, recording stops and the traced code
    gets the exception. Past `max_events` no more are kept, and reading `events` raises
    IncompleteRecording.
    """
    return Recording(lines, c_calls, on_event, max_events)
