import fcntl
import subprocess
import sys
import sysconfig
import zlib

import Cython
import pytest

pytest.register_assert_rewrite("harness")

from harness import PROGRAMS, Home  # noqa: E402


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    yield home
    home.close()


@pytest.fixture(scope="session")
def cython_library(pytestconfig):
    """traced.pyx, compiled once for each Python and kept until it or Cython changes."""
    source = PROGRAMS / "traced.pyx"
    key = zlib.crc32(source.read_bytes() + (Cython.__version__ + sys.version).encode())
    folder = pytestconfig.cache.mkdir(f"traced-{key:x}")
    library, c_file = folder / "traced.so", folder / "traced.c"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            directive = "-Xfreethreading_compatible=True"
            subprocess.check_call([sys.executable, "-m", "cython", directive, source, "-o", c_file])
            flags = ["-O0", "-shared", "-fPIC", "-DNDEBUG", "-DCYTHON_TRACE_NOGIL=1"]
            headers = sysconfig.get_path("include")
            subprocess.check_call(["cc", *flags, "-I", headers, c_file, "-o", library])
    return library


@pytest.fixture(scope="session")
def faults_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.check_call(["cc", "-O0", "-shared", "-fPIC", PROGRAMS / "faults.c", "-o", library])
    return library
