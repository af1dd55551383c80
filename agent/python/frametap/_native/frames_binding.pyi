from collections.abc import Callable
from types import CodeType
from typing import Any, Protocol, final

def load_frames() -> None:
    """Adds the names below."""

@final
class FrameProxy:
    @property
    def f_code(self) -> CodeType: ...
    @property
    def f_locals(self) -> dict[str, Any]: ...
    @property
    def f_globals(self) -> dict[str, Any]: ...
    @property
    def f_builtins(self) -> dict[str, Any]: ...

class _Answer(Protocol):
    @property
    def code(self) -> CodeType | None: ...
    @property
    def disable_eval_frame(self) -> bool: ...

def set_eval_frame(
    callback: Callable[[FrameProxy], _Answer | None] | None, /
) -> Callable[[FrameProxy], _Answer | None] | None: ...
