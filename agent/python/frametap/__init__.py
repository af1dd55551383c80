"""See what a running Python service is doing."""

# This file is on every service's start-up path, so it imports nothing until a name is used.
TYPE_CHECKING = False

# The module that holds each public name. Each also has a line under TYPE_CHECKING.
_HOMES = {
    "Config": "_config",
    "ConfigStack": "_config",
    "start": "_start",
}

if TYPE_CHECKING:
    from frametap._config import Config as Config
    from frametap._config import ConfigStack as ConfigStack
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
