"""Builds the manylinux wheel. `./dev wheel` fetches what it needs, and runs it from the root."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import libraries
import licences

PLATFORM = "manylinux_2_28_x86_64"
DIST = Path("dist")


def tool(*command: str | Path, **variables: str) -> None:
    subprocess.run([sys.executable, "-m", *command], env={**os.environ, **variables}, check=True)


def compile_wheel(prefix: Path, pythons: list[str], folder: Path) -> None:
    """Makes a wheel whose programs still load their libraries from `prefix`."""
    settings = {
        "build-dir": "build-wheel",
        "build.tool-args": "-k0",
        "wheel.py-api": "py3",  # The package itself picks the extension for its interpreter.
        "cmake.define.CMAKE_PREFIX_PATH": str(prefix),
        "cmake.define.FRAMETAP_PYTHONS": ";".join(pythons),
    }
    # Abseil keeps the name of the file in which each status was made.
    relative = " ".join(f"-ffile-prefix-map={path}/=" for path in (Path.cwd(), prefix))
    tool(
        *("pip", "wheel", "--verbose", "--no-build-isolation", "--no-deps", "-w", folder, "."),
        *(f"--config-settings={name}={value}" for name, value in settings.items()),
        CC=f"{prefix}/bin/x86_64-conda-linux-gnu-cc",
        CXX=f"{prefix}/bin/x86_64-conda-linux-gnu-c++",
        CXXFLAGS=f"-isystem {prefix}/include {relative}",
        LDFLAGS=f"-L{prefix}/lib -Wl,-rpath-link,{prefix}/lib",
        PKG_CONFIG_LIBDIR=f"{prefix}/lib/pkgconfig:{Path(__file__).resolve().parent}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the environment of conda.txt")
    parser.add_argument("pythons", nargs="+", help="the interpreters to build the agent for")
    arguments = parser.parse_args()
    prefix = arguments.prefix
    os.environ["PATH"] += f":{prefix}/bin"  # For patchelf.

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        compile_wheel(prefix, arguments.pythons, scratch)
        [wheel] = scratch.glob("*.whl")
        tool("wheel", "unpack", "--dest", scratch, wheel)
        [metadata] = scratch.glob("*/*.dist-info")
        bundled = libraries.bundle(prefix, metadata.parent)
        licences.collect(prefix, bundled, metadata / "licenses" / "bundled")
        tool("wheel", "pack", "--dest-dir", scratch, metadata.parent)

        # It has nothing left to copy. It gives the tag only to a wheel that keeps to it.
        checked = scratch / "checked"
        tool("auditwheel", "repair", "--plat", PLATFORM, "--only-plat", "-w", checked, wheel)
        [wheel] = checked.iterdir()
        DIST.mkdir(exist_ok=True)
        for old in DIST.glob("*.whl"):
            old.unlink()
        print(shutil.move(wheel, DIST))


if __name__ == "__main__":
    main()
