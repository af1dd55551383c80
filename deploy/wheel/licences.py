"""Gathers the licences of the conda-forge packages whose code is in the wheel."""

import json
import shutil
from pathlib import Path

COMPILED_IN = {"cli11", "cpp-httplib", "tomlplusplus"}
PUBLIC_DOMAIN = {"libsqlite"}
# GCC's packages hold their exception to the GPL, but not the GPL. That of binutils does.
GPL = ("ld_impl_linux-64", "info/licenses/COPYING3")


def collect(prefix: Path, libraries: set[Path], folder: Path) -> None:
    """Writes a folder for each package, and a list of them with their versions."""
    records = [json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    unpacked = {name: Path(record["extracted_package_dir"]) for name, record in packages.items()}
    owners = {prefix / file: name for name, record in packages.items() for file in record["files"]}
    names = sorted(COMPILED_IN | {owners[library] for library in libraries})

    for name in set(names) - PUBLIC_DOMAIN:
        is_gcc = "GCC-exception" in packages[name]["license"]
        texts = unpacked[name] / ("share/licenses" if is_gcc else "info/licenses")
        if not texts.is_dir():
            raise SystemExit(f"{texts} is missing: delete {prefix}, and try again")
        shutil.copytree(texts, folder / name)
        if is_gcc:
            shutil.copy(unpacked[GPL[0]] / GPL[1], folder / name)

    rows = ["{name} {version} ({build}): {license}".format(**packages[name]) for name in names]
    (folder / "README.txt").write_text(
        "This wheel holds code from these conda-forge packages, whose recipes name their sources.\n"
        "The licences of the dashboard's libraries are in frametap/_web/licenses.txt.\n\n"
        + "".join(row + "\n" for row in rows)
    )
