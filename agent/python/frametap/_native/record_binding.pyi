from collections.abc import Callable
from typing import Literal, NamedTuple, final

def load_record() -> None:
    """Adds the names below."""

class Event(NamedTuple):
    kind: Literal["call", "line", "return", "exception", "c_call", "c_return", "c_exception"]
    name: str
    file: str
    line: int
    first_line: int
    callee: str | None
    exception: str | None

class IncompleteRecording(RuntimeError): ...

@final
class Recording:
    def __init__(
        self,
        lines: bool,
        c_calls: bool,
        on_event: Callable[[Event], object] | None,
        max_events: int,
        /,
    ) -> None: ...
    @property
    def events(self) -> list[Event]: ...
    @property
    def partial_events(self) -> list[Event]: ...
    @property
    def active(self) -> bool: ...
    def start(self) -> Recording: ...
    def stop(self) -> None: ...
    def __enter__(self) -> Recording: ...
    def __exit__(self, *exception: object) -> None: ...
