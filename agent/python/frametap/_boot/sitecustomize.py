"""Starts the agent, then gives way to the application's own sitecustomize.

`frametap run` puts this folder on PYTHONPATH, where every Python below it finds it. So this file
must stay valid in Python 2.7.
"""

import os
import sys


def _import_frametap(folder):
    # type: (str) -> None
    """Imports our package from `folder`, whose other packages the application must never see."""
    if sys.version_info < (3, 9):
        raise ImportError("it needs CPython 3.9 to 3.15, not %d.%d" % sys.version_info[:2])
    sys.path.insert(0, folder)
    try:
        __import__("frametap")
    finally:
        del sys.path[0]
        if folder not in sys.path:
            sys.path_importer_cache.pop(folder, None)
    try:
        __import__("frametap._native")
    except ImportError:
        del sys.modules["frametap"]  # This Python may have an installation that suits it.
        raise


def _boot():
    # type: () -> None
    for entry in sys.path[:]:
        if entry.endswith("/frametap/_boot"):
            sys.path.remove(entry)
            sys.path_importer_cache.pop(entry, None)
    # Subinterpreters are left alone. Before 3.12 only the extension can tell that this is one.
    if not getattr(sys.modules.get("_thread"), "_is_main_interpreter", lambda: True)():
        return
    try:
        _import_frametap(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
    except Exception as error:
        if sys.stderr:
            sys.stderr.write("frametap: the agent did not start: %s\n" % error)
        return
    if sys.modules["frametap._native._agent"].is_main_interpreter():
        sys.modules["frametap"].start()
    else:
        for name in ("frametap", "frametap._native", "frametap._native._agent"):
            del sys.modules[name]


_boot()

# Whatever this import does is what `site` would have met without us: the application's module,
# its error, or the ImportError that means there is none. Python 2 wipes a module that has no name.
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
