"""Holds one `_agent` extension per ABI, and imports this interpreter's."""

import sys

ABI = f"{sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}"
if sys.implementation.name == "cpython":
    __path__.append(f"{__path__[0]}/{ABI}")

try:
    __import__("frametap._native._agent")
except ModuleNotFoundError:
    raise ImportError(
        f"this installation was not built for {sys.implementation.name} {ABI}: "
        "on CPython 3.9 to 3.15, install frametap with that Python and use its `frametap`"
    ) from None
