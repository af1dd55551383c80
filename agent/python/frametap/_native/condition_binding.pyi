from collections.abc import Mapping

from frametap._native.capture_binding import Capture

def compile_condition(text: str, /) -> object: ...
def judge(
    compiled: object, values: Mapping[str, object] | Capture, duration_ns: int, /
) -> bool | None: ...
