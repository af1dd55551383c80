"""Runs clang-tidy once per unit of compilation, which is mostly a whole folder."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build")
ABI = re.compile(r"frametap_agent_3\.(\d+)(t?)")
INCLUDE = re.compile(r'#include "(.*)"')


def _abi(entry: dict[str, str]) -> tuple[int, str]:
    match = ABI.search(entry["command"])
    return (int(match[1]), match[2]) if match else (0, "")


def _write_database(folder: Path) -> dict[str, set[str]]:
    """Keeps the newest Python's commands and, for agent/cpython, the oldest's too.

    Returns the sources of each unit.
    """
    by_sources: dict[frozenset[str], list[dict[str, str]]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = entry["file"]
        included = INCLUDE.findall(Path(unit).read_text()) if "/Unity/" in unit else [unit]
        by_sources.setdefault(frozenset(map(os.path.relpath, included)), []).append(entry)
    kept, units = [], {}
    for sources, entries in by_sources.items():
        entries.sort(key=_abi)
        versioned = len(entries) > 1 and min(sources).startswith("agent/cpython/")
        for entry in (entries[0], entries[-1]) if versioned else entries[-1:]:
            kept.append(entry)
            units[entry["file"]] = set(sources)
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(kept))
    return units


def check(paths: list[str]) -> bool:
    """Headers are checked through the sources that include them."""
    database = BUILD / "tidy"
    units = _write_database(database)

    def tidy(unit: str) -> bool:
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", "-p", str(database), unit]
        command.append("--extra-arg=" + os.environ["CLANG_FLAG"])
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    wanted = [unit for unit, sources in units.items() if not sources.isdisjoint(paths)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(tidy, wanted)))
