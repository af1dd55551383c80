"""`frametap attach` and `detach` work, on every kind of Python and wherever it runs."""

import os
import shutil
import signal
import socket
import sys
import sysconfig

import pytest
from attaching import (
    NOBODY,
    PYTHON,
    WORK,
    attach,
    footprint,
    has_agent,
    native,
    needs_root,
    plain,
    see_calls,
    waiter,
)

from harness import eventually

MONITORING_TOOLS = "print([sys.monitoring.get_tool(n) for n in range(6)])"


def test_attach_fork_detach_and_attach_again(home):
    console = plain(home, WORK + "    import os")
    pid = console.process.pid
    state = "print(sorted(os.environ.items()), sys.path, sorted(globals()), sys.gettrace())"
    before, state_before = footprint(pid), console.run(state)
    output = attach(home, pid).stdout
    assert f"Attached to {pid} " in output
    assert "frametap top app\n" in output
    console.run("os.wait() if os.fork() else (work(), work(), os._exit(0)); work()")
    eventually(lambda: home.calls("work") == 3)
    if "t" in sys.abiflags:
        assert console.run("print(sys._is_gil_enabled())") == "False"

    assert home.cli("detach", pid).stdout == f"Detached from {pid}.\n"
    assert footprint(pid) == before
    assert console.run(state) == state_before
    if sys.version_info >= (3, 12):
        assert console.run(MONITORING_TOOLS) == str([None] * 6)
    console.run("work()")

    attach(home, pid, "--watch", "__main__.work")
    console.run("work('hunter2', 7)")
    assert home.finish(console.process) == ""
    assert home.calls("work") == 4
    [hit] = home.hits(1)
    assert hit["values"]["iban"] == 7
    assert "hunter2" not in str(hit)


def test_a_busy_process(home):
    process = waiter(home, "busy")
    home.cli("attach", process.pid)
    eventually(lambda: home.ask("top", "waits", code=None))
    home.cli("detach", process.pid)
    assert process.communicate("\n") == ("True\n", "")


@pytest.mark.once
def test_detach_from_a_process_that_run_started(home):
    console = home.console(WORK, flags=["--calls", "all", "--redact-names", "iban"])
    pid = console.process.pid
    assert "has the agent already" in attach(home, pid, code=1).stderr
    home.cli("detach", pid)
    assert footprint(pid)["Threads"] == "1"
    assert "has no agent" in home.cli("detach", pid, code=1).stderr
    eventually(lambda: not home.uplinks())

    attach(home, pid, "--watch", "__main__.work")
    console.run("work(iban='DE-private')")
    assert "DE-private" not in str(home.hits(1))


@pytest.mark.once
def test_an_application_that_uses_frametap_itself(home):
    program = home.script("""
        import frametap, sys
        def work(): pass
        print(flush=True)
        sys.stdin.readline()
        with frametap.tag(tenant="acme"):
            work()
    """)
    process = home.popen(sys.executable, program)
    process.stdout.readline()
    attach(home, process.pid, "--watch", "__main__.work")
    assert process.communicate("\n") == ("", "")
    assert "acme" in str(home.hits(1))


@pytest.mark.once
def test_children_of_a_shell(home):
    python = f"{PYTHON} -I -c 'import os; os.write(1, b\"\\n\"); os.read(3, 1)'"
    shell = home.popen("sh", "-c", f"exec 3<&0; {python} & {python} & wait")
    assert shell.stdout.read(2) == "\n\n"
    assert "--children" in attach(home, shell.pid, code=1).stderr
    assert attach(home, shell.pid, "--children").stdout.count("Attached") == 2
    eventually(lambda: len(home.ask("ps")) == 2)
    assert len(home.uplinks()) == 1
    assert home.cli("detach", "--children", shell.pid).stdout.count("Detached") == 2
    assert home.finish(shell) == ""


@pytest.mark.once
def test_a_killed_uplink_is_replaced(home):
    console = plain(home)
    attach(home, console.process.pid)
    see_calls(home, console)
    [first] = home.uplinks()
    os.kill(first, signal.SIGKILL)
    eventually(lambda: "uplink" in home.cli("top", "app", "--json").stderr)
    see_calls(home, console)


@pytest.mark.debian
def test_a_shared_libpython_that_an_upgrade_has_replaced(home):
    name = f"libpython{sysconfig.get_python_version()}.so.1.0"
    library = home.folder / name
    shutil.copy(f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/{name}", library)
    program = native(home.folder, "EMBEDDER", library, f"-Wl,-rpath,{home.folder}")
    console = plain(home, command=[program])
    program.unlink()
    library.unlink()
    library.write_text("a newer version")
    attach(home, console.process.pid)
    see_calls(home, console)


@pytest.mark.debian
@pytest.mark.parametrize("flags", [["--threads=2"], ["--enable-threads", "--thunder-lock"], []])
def test_uwsgi(home, flags):
    def get():
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(str(home.folder / "socket")) != 0:
                return False
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return b"200 OK" in client.recv(100)

    home.script("def application(_, start): start('200 OK', []); return [b'']", "web.py")
    workers = [
        "--master",
        "--processes=2",
        "--die-on-term",
        "--http-socket",
        home.folder / "socket",
    ]
    server = home.popen("uwsgi-core", "--plugin=python3", "--module=web", *workers, *flags)
    assert any("worker 2" in line for line in server.stderr)
    eventually(get)
    if not flags:
        assert "--enable-threads" in attach(home, server.pid, "--children", code=1).stderr
    else:
        assert attach(home, server.pid, "--children").stdout.count("Attached") == 3
        assert all(get() for _ in range(5))
        eventually(lambda: home.calls("web.application") == 5)
        assert home.cli("detach", server.pid, "--children").stdout.count("Detached") == 3
    assert get()


@pytest.mark.once
@needs_root
def test_root_attaches_to_another_user_who_cannot_read_the_data(home):
    console = plain(home, WORK + "    import os", command=[*NOBODY, PYTHON], cwd="/")
    attach(home, console.process.pid)
    console.run("os.wait() if os.fork() else (work(), os._exit(0))")
    eventually(lambda: home.calls("work") == 1)
    probe = home.arm("watch", "__main__.work")
    home.probe(probe)
    console.run("work(iban=5)")
    assert home.hits(1)[0]["values"]["iban"] == 5
    assert console.run(f"print(os.access('{home.path}/collector.sock', os.F_OK))") == "False"
    home.cli("detach", console.process.pid)
    assert not has_agent(console.process.pid)


@pytest.mark.once
@needs_root
def test_a_container_that_sees_none_of_our_files_or_sockets(home):
    hide = f"mount -t tmpfs -o ro none {sys.prefix}; mount -t tmpfs -o ro none {home.folder}"
    container = ["unshare", "--mount", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    command = [*container, "sh", "-ec", hide + '; exec "$@"', "sh", PYTHON]
    console = plain(home, WORK + "    import os", command=command, cwd="/")
    assert console.run(f"print(os.getpid(), os.listdir('{sys.prefix}'))") == "1 []"
    output = attach(home, console.process.pid, "--children").stdout
    see_calls(home, console)
    [row] = home.ask("ps")
    assert f"Attached to {row['pid']} " in output
    home.cli("detach", row["pid"])
    assert home.finish(console.process) == ""
