"""Holds one `_agent` extension per ABI, and makes this interpreter's the one to import."""

import sys

ABI = f"{sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}"
__path__.append(f"{__path__[0]}/{ABI}")
