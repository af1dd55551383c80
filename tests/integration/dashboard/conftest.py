import re
import shutil
import socket
import sys

import pytest
from gateway import Gateway

from harness import FRAMETAP, SHOP, eventually


@pytest.fixture
def gateway(home):
    return Gateway(home.cli("dashboard").stdout)


@pytest.fixture
def shared(home):
    """Starts `frametapd --http` on loopback, with tokens. Returns it, and each role's token."""

    def start(*flags, tls=None):
        roles = ("ingest", "read", "probe")
        tokens = {
            role: home.cli("token", "add", role, "--role", role).stdout.strip() for role in roles
        }
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        collector = home.popen(FRAMETAP + "d", "--http", address, *flags)
        assert any("msg=serving" in line for line in collector.stderr)
        return Gateway(f"{'https' if tls else 'http'}://{address}/", tls), tokens

    return start


@pytest.fixture
def shop(home):
    """Starts the shop under load. Returns its port."""

    def start(*flags):
        _, port = home.serve("-w", 2, "--preload", flags=flags)
        home.popen(
            sys.executable, "load.py", "--port", port, "--seconds", 100, "--rate", 300, cwd=SHOP
        )
        eventually(lambda: home.calls("pricing.checkout"))
        return port

    return start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium on PATH; `./dev test --all` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    return expect


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, breaks its security policy or asks another origin."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.set_default_timeout(60_000)
    page, faults, origins = context.new_page(), [], set()

    def check(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    page.on("console", check)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: origins.add(re.match(r"\w+://[^/]*", request.url)[0]))
    yield page
    context.close()
    assert (faults, len(origins)) == ([], 1)
