"""Runs clang-tidy once per file, though the extension's files are compiled once per Python."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build")
ABI = re.compile(r"frametap_agent_3\.(\d+)(t?)")


def _abi(entry: dict[str, str]) -> tuple[int, str]:
    match = ABI.search(entry["command"])
    return (int(match[1]), match[2]) if match else (0, "")


def _write_database(folder: Path) -> set[str]:
    """Keeps the newest Python's commands and, for agent/cpython, the oldest's too."""
    by_file: dict[str, list[dict[str, str]]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        by_file.setdefault(os.path.relpath(entry["file"]), []).append(entry)
    kept = []
    for path, entries in by_file.items():
        entries.sort(key=_abi)
        kept.append(entries[-1])
        if path.startswith("agent/cpython/") and len(entries) > 1:
            kept.append(entries[0])
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(kept))
    return set(by_file)


def check(paths: list[str]) -> bool:
    """Headers are checked through the sources that include them."""
    database = BUILD / "tidy"
    compiled = _write_database(database)

    def tidy(path: str) -> bool:
        command = ["clang-tidy", "--quiet", "-p", str(database), path]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(tidy, [path for path in paths if path in compiled])))
