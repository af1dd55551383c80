"""What `./dev lint` runs, from the repository's root and with the linters on PATH."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import breaking
import layering
import tidy

SHELL_SCRIPTS = ("dev", ".ci/run")
WEB = "client/web"
CLIENT = "client/python/"
TYPED_FOLDERS = ("agent/", "client/examples/", "deploy/", "tests/lint/")


def source_files(patterns: list[str]) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    listed = subprocess.check_output([*command, *patterns], text=True).split("\0")
    return [path for path in listed if Path(path).is_file()]


def run(command: str, paths: list[str]) -> bool:
    return not paths or subprocess.run([*command.split(), *paths]).returncode == 0


def run_in_web(command: str, wanted: bool) -> bool:
    program, *arguments = command.split()
    whole = [f"node_modules/.bin/{program}", *arguments]
    return not wanted or subprocess.run(whole, cwd=WEB).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint")
    parser.add_argument("--fix", action="store_true", help="reformat, and apply ruff's safe fixes")
    parser.add_argument("paths", nargs="*", help="files or folders; by default, everything")
    arguments = parser.parse_args()
    files, fix = source_files(arguments.paths), arguments.fix
    if not files:
        parser.error("no source file matches")

    cpp = [path for path in files if path.endswith((".cc", ".h"))]
    python = [path for path in files if path.endswith((".py", ".pyi"))]
    typed = [path for path in python if path.startswith(TYPED_FOLDERS)]
    # By name, since its folder is only a part of the package.
    client = ["frametap.client"] if any(path.startswith(CLIENT) for path in python) else []
    shell = [path for path in files if path.endswith(".sh") or path in SHELL_SCRIPTS]
    module = ["."] if any(path.endswith(".proto") for path in files) else []
    web = any(path.startswith(WEB) for path in files)
    prettier = f"prettier --log-level warn {'--write' if fix else '--check'} src *.js"
    checks: dict[str, Callable[[], bool]] = {
        "clang-format": lambda: run(f"clang-format {'-i' if fix else '--dry-run -Werror'}", cpp),
        "ruff format": lambda: run(f"ruff format -q {'' if fix else '--diff'}", python),
        "ruff check": lambda: run(f"ruff check -q {'--fix' if fix else ''}", python),
        "mypy": lambda: run("mypy --no-error-summary", typed),
        "mypy of the client": lambda: run("mypy --no-error-summary -p", client),
        "shellcheck": lambda: run("shellcheck", shell),
        "buf lint": lambda: run("buf lint", module),
        "buf breaking": lambda: not module or breaking.check(),
        "buf format": lambda: run(f"buf format {'-w' if fix else '--diff --exit-code'}", module),
        "prettier": lambda: run_in_web(prettier, web),
        "tsc": lambda: run_in_web("tsc", web),
        "eslint": lambda: run_in_web("eslint --max-warnings 0 src", web),
        "layering": lambda: layering.check(cpp),
        "clang-tidy": lambda: tidy.check(cpp),
    }
    failed = [name for name, check in checks.items() if not check()]
    print(f"Failed: {', '.join(failed)}" if failed else f"{len(files)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
