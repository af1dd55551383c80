from collections.abc import Callable
from typing import Any

from frametap._native.capture_binding import Capture

def current_request() -> Capture:
    """Captures `@request` as a snapshot taken here would."""

def change_tags(change: Callable[[Any], tuple[dict[str, object], Any]], /) -> None:
    """`change` gets the record it last gave in this context, or None. It gives (tags, record)."""
