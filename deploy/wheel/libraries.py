"""Copies the programs' libraries into the wheel.

auditwheel would leave out libstdc++, since hosts have one, but conda-forge's gRPC needs a newer
one than most hosts have.
"""

import re
import shutil
import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile  # type: ignore[import-not-found]

# manylinux hosts have these, and a process must have a single unwinder.
FROM_THE_HOST = {"libgcc_s.so.1", "libz.so.1"}
PRIVATE_NAMES = {"libstdc++.so.6": "libstdc++-frametap.so.6"}
# Where OpenSSL finds the host's CAs. No user but root can make the folder that replaces the rest.
HOST_PATHS = {b"/ssl/certs": b"/etc/ssl/certs", b"/ssl/cert.pem": b"/etc/ssl/cert.pem"}
NOWHERE = b"/nonexistent"


def patchelf(path: Path, *arguments: str) -> list[str]:
    return subprocess.check_output(["patchelf", *arguments, path], text=True).split()


def needed_from(prefix: Path, binaries: list[Path]) -> set[Path]:
    """The libraries of `prefix` that these load, directly or not."""
    found: set[Path] = set()
    waiting = list(binaries)
    while waiting:
        for name in patchelf(waiting.pop(), "--print-needed"):
            library = prefix / "lib" / name
            if name not in FROM_THE_HOST and library.exists() and library not in found:
                found.add(library)
                waiting.append(library)
    return found


def forget_prefix(prefix: Path, path: Path) -> None:
    """OpenSSL would read its settings, and load code, from whoever owns `prefix` on the host."""
    old = bytes(prefix)

    def moved(found: re.Match[bytes]) -> bytes:
        text = HOST_PATHS.get(found[1]) or found[0].replace(old, NOWHERE)
        if len(text) > len(found[0]):
            raise SystemExit(f"{prefix} is too short a path: set XDG_CACHE_HOME to a longer one")
        return text.ljust(len(found[0]), b"\0")

    path.write_bytes(re.sub(re.escape(old) + rb"([^\0]*)", moved, path.read_bytes()))


def use_private_libstdcxx(path: Path) -> None:
    """Renames the library and its symbol versions, which then bind to no other copy.

    An uplink inherits its service's LD_PRELOAD, which often names an older one. The loader compares
    a version's stored hashes and then its names, so both stay equal at the two ends.
    """
    for name, private in PRIVATE_NAMES.items():
        patchelf(path, "--replace-needed", name, private)
    with path.open("r+b") as file:
        names = ELFFile(file).get_section_by_name(".dynstr")
        assert names is not None
        text = re.sub(rb"(?<=\0)(GLIBCXX|CXXABI)_", lambda found: found[0].lower(), names.data())
        file.seek(names["sh_offset"])
        file.write(text)


def bundle(prefix: Path, tree: Path) -> set[Path]:
    """Makes an unpacked wheel independent of `prefix`. Returns the libraries that it copied."""
    package = tree / "frametap"
    programs = sorted(package.glob("_bin/*"))
    alone = [*package.glob("_native/*/*.so"), *tree.glob("*.data/scripts/*")]
    if extra := needed_from(prefix, alone):
        raise SystemExit(f"an extension or launcher loads {sorted(extra)}: link it statically")
    for path in alone:
        patchelf(path, "--remove-rpath")

    libraries = needed_from(prefix, programs)
    (package / "_lib").mkdir()
    for library in libraries:
        copy = package / "_lib" / PRIVATE_NAMES.get(library.name, library.name)
        shutil.copy(library, copy)
        patchelf(copy, "--set-soname", copy.name)
    for path in [*programs, *package.glob("_lib/*")]:
        # Unlike a RUNPATH, an RPATH comes before the service's LD_LIBRARY_PATH.
        patchelf(path, "--force-rpath", "--set-rpath", "$ORIGIN/../_lib")
        use_private_libstdcxx(path)
    for path in [*programs, *package.glob("_lib/*"), *alone]:
        forget_prefix(prefix, path)
    return libraries
