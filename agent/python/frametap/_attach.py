"""What `frametap attach` and `frametap detach` have the target run, on a thread of their own.

It is sent as text, with a call of `serve` appended, so the target needs to see none of our files.
It imports only what every interpreter has loaded: an import could run the application's hooks.
"""

import _imp
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_EXTENSION = "frametap._native._agent"


def serve(
    mailbox: memoryview,
    reply_bytes: int,
    cargo_bytes: int,
    errand: "Callable[..., str]",
    *arguments: object,
) -> None:
    """The mailbox holds room for the reply, and then the cargo. It is unmapped afterwards."""
    with mailbox, mailbox[reply_bytes : reply_bytes + cargo_bytes] as cargo:
        try:
            reply = "+" + errand(cargo, *arguments)
        except Exception as error:
            reply = f"-{error}"
        text = reply.encode(errors="replace")[:reply_bytes]
        mailbox[: len(text)] = text


def attach(extension: memoryview, empty_file: int, version: str, options: str, uplink: str) -> str:
    """Returns the service's name."""
    if _EXTENSION not in sys.modules:
        if "frametap" in sys.modules:
            __import__("frametap._native")  # The application's own, which its tags go through.
        else:
            _load(extension, empty_file)
    agent = sys.modules[_EXTENSION]
    if getattr(agent, "version", None) != version:
        raise RuntimeError("it has loaded another version of Frametap. Attach with that one")
    given = agent.Settings()
    given._demangle(options)
    loaded = agent.load_options(given)  # So the service's own redaction rules hold too.
    loaded._demangle(agent.start(loaded.get_mangle_string(), uplink)["FRAMETAP_OPTIONS"])
    return str(loaded._get("service"))


def detach(_cargo: memoryview) -> str:
    sys.modules[_EXTENSION].stop()
    return ""


def _load(extension: memoryview, file: int) -> None:
    machinery: Any = sys.modules["_frozen_importlib"]
    try:
        posix.write(file, extension)
        # The loader knows libraries by name, so this must be none that the application could use.
        path = f"/proc/{posix.readlink('/proc/self')}/fd/./{file}"
        spec = machinery.ModuleSpec(_EXTENSION, None, origin=path)
        sys.modules[_EXTENSION] = _imp.create_dynamic(spec)
    except (ImportError, OSError) as error:
        raise RuntimeError(
            f"it cannot load the agent: {error}. Use a Frametap built on its system, or start it "
            "with `frametap run`"
        ) from None
