"""The dashboard in a browser: signing in, links, the keyboard, and text that looks like HTML."""

import re
import sys
import urllib.parse

import pytest
from gateway import CONTROL, QUERY

from harness import FRAMETAP, eventually

pytestmark = [pytest.mark.once, pytest.mark.tools]

SERVICE, FUNCTION, VALUE = (
    f"<b id=leak>{word}<img src=x onerror=alert(1)>" for word in ("service", "function", "value")
)

MARKUP = f"""
    import time

    def named(text):
        time.sleep(0.01)
        raise ValueError(text)

    named.__code__ = named.__code__.replace(co_name={FUNCTION!r}, co_qualname={FUNCTION!r})

    def outer(text):
        try: named(text)
        except ValueError: pass

    while True: outer({VALUE!r})
"""

TREE = """
    import time

    def slow(): time.sleep(0.2)
    def quick(): time.sleep(0.05)
    def both(): slow(), quick()
    both()
"""


def test_markup_in_a_service_a_function_and_a_value_stays_text(home, page, expect, gateway):
    flags = ("--service", SERVICE, "--calls", "all", "--watch", "__main__.outer")
    home.popen(FRAMETAP, "run", *flags, "--", sys.executable, home.script(MARKUP))
    eventually(lambda: home.ask("errors", SERVICE, code=None))

    def shows(text):
        expect(page.get_by_role("main").get_by_text(text).first).to_be_visible()
        assert page.locator("#leak, img[src=x]").count() == 0

    page.goto(gateway.address)
    shows(SERVICE)
    for tab, text in (
        ("Functions", FUNCTION),
        ("Errors", VALUE),
        ("Snapshots", VALUE),
        ("Flame graph", FUNCTION),
    ):
        page.get_by_role("navigation").get_by_text(tab).click()
        shows(text)
    page.locator("g", has_text=FUNCTION).hover()
    expect(page.get_by_role("tooltip")).to_contain_text(FUNCTION)
    assert SERVICE in page.title()

    page.get_by_role("link", name="Timeline").click()
    shows(f"frametap record '{SERVICE}'")
    page.get_by_role("button", name="Record").click()
    timeline = page.get_by_role("application", name="Timeline")
    expect(page.get_by_text(re.compile(r"(\S+ m?s) of \1 in view"))).to_be_visible()
    timeline.press("w")
    expect(page).to_have_url(re.compile("zoom="))

    def tip_at(y):
        timeline.locator("canvas").hover(position={"x": 600, "y": y})
        return page.get_by_role("tooltip").all_inner_texts()

    eventually(lambda: any(FUNCTION in tip for y in range(50, 150, 18) for tip in tip_at(y)))
    assert page.locator("#leak, img[src=x]").count() == 0


def test_a_link_shows_the_same_view_and_holds_no_token(home, browser, page, expect, gateway):
    home.run(home.script(TREE), flags=("--calls", "all", "--label", "version=2"))
    page.goto(gateway.address)
    page.get_by_role("link", name="Flame graph").click()
    page.get_by_label("My code only").check()
    page.get_by_placeholder("All labels").click()
    page.get_by_role("option", name="version=2").click()
    graph = page.get_by_role("application")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        graph.press(key)
    zoomed = ["all", "__main__.<module>", "__main__.both", "__main__.quick"]
    expect(graph.locator("g")).to_have_text(zoomed)
    page.get_by_label("Search functions").fill("slow")
    expect(page.get_by_text(re.compile(r"1 match, with [\d.]+% of the time"))).to_be_visible()

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy link").click()
    link = page.evaluate("navigator.clipboard.readText()")
    parameters = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(link).query))
    assert {"service": "app", "label": "version=2"}.items() <= parameters.items()
    assert parameters["since"] < parameters["until"]
    assert gateway.token not in link + page.url and page.context.cookies() == []

    with browser.new_context() as colleague:
        other = colleague.new_page()
        other.goto(link)
        other.get_by_label("Token", exact=True).fill(gateway.token)
        other.get_by_role("button", name="Sign in").click()
        expect(other.get_by_role("application").locator("g")).to_have_text(zoomed)


def test_a_shared_collector_takes_a_token_and_keeps_to_its_role(home, page, expect, shared):
    gateway, tokens = shared()
    home.console("def f(): pass\n")
    page.goto(gateway.origin + "/?view=probes&service=app&target=__main__.f")
    for token, refusal in ("wrong", "token"), (tokens["ingest"], "read"), (tokens["read"], None):
        page.get_by_label("Token", exact=True).fill(token)
        page.get_by_role("button", name="Sign in").click()
        if refusal:
            expect(page.get_by_role("alert")).to_contain_text(refusal)
    page.get_by_role("button", name="Add probe").click()
    expect(page.get_by_role("alert")).to_contain_text("role")

    gateway.token = page.evaluate("localStorage['frametap-token']")
    assert tokens["read"] not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert gateway.call(CONTROL + "ListProbes") == {}
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    gateway.call(QUERY + "ListProcesses", status=401)


def test_an_empty_collector_gives_the_command_and_a_stopped_one_says_so(
    home, page, expect, gateway
):
    page.goto(gateway.address)
    expect(page.get_by_text("frametap run --service NAME")).to_be_visible()
    home.cli("stop")
    page.keyboard.press("r")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
