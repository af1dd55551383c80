"""Checks which folder may include which, as docs/contributing.md draws it."""

import re
from pathlib import Path

PLAIN = ("proto/model", "proto/host")
PROTO = (*PLAIN, "proto/wire", "frametap/v1")
HOOKS = (*PLAIN, "agent/buffer", "agent/cpython", "agent/capture", "agent/hook")
LOGIC = ("server/access", "server/ingest", "server/query", "server/control")
DAEMON = ("server/main.cc", "server/daemon_options.cc", "server/daemon_options.h")

# What each folder may include besides itself. The longest matching name counts.
ALLOWED: dict[str, tuple[str, ...]] = {
    "proto/model": PLAIN,
    "proto/host": PLAIN,
    "proto/wire": PROTO,
    "agent/buffer": PLAIN,
    "agent/cpython": PLAIN,
    "agent/capture": (*PLAIN, "agent/buffer", "agent/cpython"),
    "agent/hook": (*PLAIN, "agent/buffer", "agent/cpython", "agent/capture"),
    "agent/crash": HOOKS,
    "agent/probe": HOOKS,
    "agent/runtime": (*HOOKS, "agent/crash", "agent/probe"),
    "agent/python": (*HOOKS, "agent/probe", "agent/runtime"),
    "agent/uplink": (*PROTO, "agent/buffer"),
    "agent/attach": (*PROTO, "agent/buffer", "agent/cpython/exported_abi.h"),
    "server/store": PROTO,
    **dict.fromkeys(LOGIC, (*PROTO, "server/store", *LOGIC)),
    "server/rpc": (*PROTO, "server/http", *LOGIC),
    "server/http": PROTO,
    **dict.fromkeys(DAEMON, (*PROTO, "server")),
    "client/cpp": PROTO,
    "client/cli": (*PROTO, "client/cpp"),
    "client/examples": (*PROTO, "frametap"),
    "client/cli/launcher": PLAIN,
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
OURS = re.compile(r"(agent|client|frametap|proto|server|tests)/")
LINKED_LIBRARY = re.compile(r"(absl|google|grpc|grpcpp|spdlog|CLI)/|sqlite3\.h|zstd\.h")
CPYTHON_DETAIL = re.compile(
    r"\b(PY_VERSION_HEX|PY_MINOR_VERSION|Py_GIL_DISABLED|Py_BUILD_CORE)\b"
    r'|include\s*["<](Python\.h|frameobject\.h|(internal/)?pycore_)'
)


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def _line_problem(layer: str, line: str) -> "str | None":
    if layer != "agent/cpython" and CPYTHON_DETAIL.search(line.partition("//")[0]):
        return "CPython's headers and version conditionals belong in agent/cpython"
    include = INCLUDE.match(line)
    if not include:
        return None
    header, allowed = include[1], ALLOWED[layer]
    if ".." in header:
        return "write includes from the repository's root"
    if OURS.match(header) and not any(_within(header, other) for other in (layer, *allowed)):
        return f"{layer} may not include {header}"
    if LINKED_LIBRARY.match(header) and "proto/wire" not in allowed:
        return f"{layer} goes into the service's process, so it may not use {header}"
    return None


def problems(path: str, text: str) -> list[str]:
    """What is wrong with one C++ file, given by its path from the root."""
    if _within(path, "tests"):
        return []
    layer = max((name for name in ALLOWED if _within(path, name)), key=len, default=None)
    if layer is None:
        return [f"{path}: give its folder a layer in tests/lint/layering.py"]
    lines = enumerate(text.splitlines(), 1)
    return [f"{path}:{n}: {found}" for n, line in lines if (found := _line_problem(layer, line))]


def check(paths: list[str]) -> bool:
    found = [problem for path in paths for problem in problems(path, Path(path).read_text())]
    for problem in found:
        print(problem)
    return not found
