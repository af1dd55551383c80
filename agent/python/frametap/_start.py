"""Starting the agent. This is on the start-up path: `site` has already imported what it needs."""

import os
import sys


def start(**options: object) -> bool:
    """Starts the agent in this process, and in the Pythons that it goes on to start.

    The options beat those of frametap.toml and the FRAMETAP_* variables. A running agent restarts
    if they differ from its own. Never raises: on a problem, it writes one line to stderr and
    returns False.
    """
    try:
        _start(options)
    except Exception as error:
        _report(error)
        return False
    return True


def _report(error: Exception) -> None:
    """Says why the agent did not start, if stderr can be written."""
    try:  # noqa: SIM105 (contextlib takes longer to import than the whole agent)
        sys.stderr.write(f"frametap: the agent did not start: {error}\n")
    except (AttributeError, OSError, ValueError):
        pass


def _start(options: dict[str, object]) -> None:
    from frametap._native import _agent

    given = _agent.Settings()
    for name, value in options.items():
        given._set(name, value)
    loaded = _agent.load_options(given)

    package = os.path.dirname(os.path.abspath(__file__))
    exported = _agent.start(loaded.get_mangle_string(), f"{package}/_bin/frametap-uplink")
    if "FRAMETAP_OPTIONS" in exported:
        loaded._demangle(exported["FRAMETAP_OPTIONS"])  # Adds the service's derived name.

    for name, text in {**exported, **_agent.adopt_options(given, loaded, package)}.items():
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text
