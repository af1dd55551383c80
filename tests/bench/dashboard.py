"""Times the dashboard in Chromium, with a large flame graph and a large timeline."""

import shutil
import statistics
import subprocess
import time

from common import ask, print_table, program, scratch_home, under_agent

# A random call tree of 50,000 paths, and then about 100,000 events a second until stdin closes.
SERVICE = """
import random, select, sys, time
rnd = random.Random(1)
functions = [None] * 200
for n in range(200):
    scope = {"__name__": f"package{n % 12}.module{n}", "functions": functions}
    exec(f"def function{n}(tree):\\n for k in tree: functions[k](tree[k])", scope)
    functions[n] = scope[f"function{n}"]
paths = [{}]
while len(paths) < 50_000:
    parent, callee = rnd.choice(paths), rnd.randrange(200)
    if callee not in parent:
        paths.append(parent.setdefault(callee, {}))
while not select.select([sys.stdin], [], [], 0)[0]:
    start = time.monotonic()
    functions[0](paths[0])
    time.sleep(max(0, start + 1 - time.monotonic()))
"""

# The longest time between an input and the next painted frame, by the browser's own clock.
WATCH = """() => {
  window.worst = 0;
  for (const type of ["click", "keydown", "input", "wheel", "mousemove"]) {
    addEventListener(type, ({ timeStamp }) => requestAnimationFrame(() => setTimeout(() => {
      window.worst = Math.max(window.worst, performance.now() - timeStamp);
    })), true);
  }
}"""
READ = """() => new Promise((done) => setTimeout(() => {
  done(window.worst);
  window.worst = 0;
}, 400))"""


def timed(page, name, act, times=9):
    samples = []
    for turn in range(times):
        page.evaluate(READ)
        act(turn)
        samples.append(page.evaluate(READ))
    return [name, f"{statistics.median(samples):.0f}", f"{max(samples):.0f}"]


def opened(page, tab, drawn):
    start = time.monotonic()
    page.get_by_role("link", name=tab).click()
    page.locator(drawn).first.wait_for()
    seconds = time.monotonic() - start
    size = page.locator(".legend > span").first.inner_text()
    return [f"{tab}: open, with {size}", f"{seconds * 1000:.0f}", ""]


def measure(page):
    page.evaluate(WATCH)
    yield opened(page, "Flame graph", ".flame rect")
    box = page.get_by_role("application").bounding_box()
    x, y = box["x"] + 60, box["y"] + 10
    yield timed(page, "hover", lambda turn: page.mouse.move(x + turn * 90, y + 80))
    yield timed(page, "zoom in or out", lambda turn: page.mouse.click(x, y + 80 * (1 - turn % 2)))
    search = page.get_by_label("Search functions")
    yield timed(page, "type a search", lambda turn: search.press("function1"[turn]))

    yield opened(page, "Timeline", ".timeline canvas")
    timeline = page.get_by_role("application")
    box = timeline.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + 70
    yield timed(page, "hover", lambda turn: page.mouse.move(x + turn, y))
    yield timed(page, "zoom", lambda turn: page.mouse.wheel(0, -100))
    yield timed(page, "move", lambda turn: timeline.press("ad"[turn % 2]))


def run(options):
    from playwright.sync_api import sync_playwright

    flags = ["--service", "large", "--calls", "all"]
    command = [*under_agent(None, *flags), program("python"), "-c", SERVICE]
    with scratch_home(), sync_playwright() as playwright:
        with subprocess.Popen(command, stdin=subprocess.PIPE):
            while not ask("ps") or len(ask("top", "large")) < 200:
                time.sleep(0.2)
            ask("record", "large", "--for", "1s")
        address = subprocess.check_output([program("frametap"), "dashboard"], text=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto(address.strip())
        rows = list(measure(page))
    print_table("The dashboard, from input to paint", ["Action", "Median, ms", "Worst, ms"], rows)
