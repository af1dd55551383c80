"""See what a running Python service is doing."""

# This file is on every service's start-up path, so it imports nothing until a name is used.
TYPE_CHECKING = False

# The module that holds each public name. Each also has a line under TYPE_CHECKING.
_HOMES = {
    "AccessKind": "_paths",
    "AccessPath": "_paths",
    "AccessStep": "_paths",
    "Capture": "_capture",
    "CapturedValue": "_capture",
    "Condition": "_condition",
    "Config": "_config",
    "ConfigStack": "_config",
    "CustomCode": "_frames",
    "Event": "_record",
    "FrameProxy": "_frames",
    "IncompleteRecording": "_record",
    "OpaqueKey": "_paths",
    "Recording": "_record",
    "capture": "_capture",
    "current_request": "_request",
    "diff": "_paths",
    "first_mismatch": "_paths",
    "record": "_record",
    "set_eval_frame": "_frames",
    "start": "_start",
    "tag": "_request",
}

if TYPE_CHECKING:
    from frametap._capture import Capture as Capture
    from frametap._capture import CapturedValue as CapturedValue
    from frametap._capture import capture as capture
    from frametap._condition import Condition as Condition
    from frametap._config import Config as Config
    from frametap._config import ConfigStack as ConfigStack
    from frametap._frames import CustomCode as CustomCode
    from frametap._frames import FrameProxy as FrameProxy
    from frametap._frames import set_eval_frame as set_eval_frame
    from frametap._paths import AccessKind as AccessKind
    from frametap._paths import AccessPath as AccessPath
    from frametap._paths import AccessStep as AccessStep
    from frametap._paths import OpaqueKey as OpaqueKey
    from frametap._paths import diff as diff
    from frametap._paths import first_mismatch as first_mismatch
    from frametap._record import Event as Event
    from frametap._record import IncompleteRecording as IncompleteRecording
    from frametap._record import Recording as Recording
    from frametap._record import record as record
    from frametap._request import current_request as current_request
    from frametap._request import tag as tag
    from frametap._start import start as start
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'frametap' has no attribute {name!r}")
        value = getattr(__import__(f"frametap.{_HOMES[name]}", fromlist=[name]), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
