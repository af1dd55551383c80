"""The shop's four incidents, each followed from its symptom to its cause by clicking."""

import re
import subprocess
import sys

import pytest

from harness import SHOP

pytestmark = [pytest.mark.once, pytest.mark.tools, pytest.mark.timeout(300)]

SECRETS = re.compile("4111111111111111|fake-token-123")


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def open_function(page, gateway, name):
    page.goto(gateway.address)
    link(page, "app").click()
    page.get_by_label("Search functions").fill(name)
    link(page, name).click()


def first_finding(page):
    """No probe has run, so there is nothing to compare until one does."""
    page.get_by_role("button", name="Probe for up to a minute").click()
    finding = page.get_by_role("list", name="Findings").get_by_role("listitem").first
    finding.wait_for(timeout=90_000)
    return finding


def test_the_failing_checkouts_lack_a_weight(page, expect, gateway, shop):
    shop("--errors", "all")
    page.goto(gateway.address)
    link(page, "Errors").click()
    expect(page.get_by_role("row", name="KeyError")).to_contain_text("pricing.item_weight")
    expect(page.get_by_role("region", name="KeyError")).to_contain_text("Caught in app.checkout")
    expect(page.get_by_role("region", name="Locals")).to_contain_text("['box'] 'S'")

    link(page.get_by_role("region", name="Called from"), "pricing.checkout").click()
    link(page, "Explain failures").click()
    finding = first_finding(page)
    expect(finding.get_by_role("heading")).to_contain_text(
        "order.items[*]['dims']['weight_g'] missing"
    )

    link(finding, "Beside another call").click()
    mismatch = page.get_by_role("row", name="order.items[3]['dims']['weight_g']")
    expect(mismatch).to_contain_text("missing")
    expect(page.get_by_role("region", name="Left")).to_contain_text("redacted")
    assert not SECRETS.search(page.content())


def test_the_slow_checkouts_are_one_tenants_rules(page, expect, gateway, home, shop):
    shop("--calls", "all")
    open_function(page, gateway, "pricing.checkout")
    # The axis is logarithmic, and reaches from the usual calls to the slow ones once any has come.
    home.ask("trace", "app", "pricing.active_rules", "--when", "len(tenant) > 7", "--hits", 2)
    page.get_by_role("button", name="Refresh").click()
    plot = page.get_by_role("img", name="Heat map").locator(".u-over")
    plot.hover(position={"x": 2, "y": 2})
    box = plot.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + box["height"] * 0.4, steps=5)
    page.mouse.up()

    expect(page.get_by_label("Slower than")).to_have_value(re.compile(r"[\d.]+ ms"))
    finding = first_finding(page)
    expect(finding.get_by_role("heading")).to_contain_text("order.tenant == 'umbrella'")

    link(finding, "Trace such calls").click()
    page.get_by_role("button", name="Add probe").click()
    calls = page.get_by_role("table", name="Call tree")
    expect(calls).to_contain_text("pricing.active_rules")
    widest = "bars => bars.sort((a, b) => b.offsetWidth - a.offsetWidth)[0].closest('tr').innerText"
    assert "pricing.active_rules" in calls.locator(".bar span").evaluate_all(widest)


def test_the_wrong_discount_comes_of_tiers_out_of_order(page, expect, gateway, shop):
    shop("--calls", "all")
    page.goto(gateway.address)
    link(page, "Probes").click()
    page.get_by_role("form", name="New probe").get_by_label("Function").fill("discou")
    page.get_by_role("option", name="pricing.discount").click()
    page.get_by_label("When").fill('coupon.kind == "tiered" and subtotal >= 20000')
    page.get_by_label("Line by line").check()
    page.get_by_role("button", name="Add probe").click()

    expect(
        page.get_by_role("table", name="Where it is armed").get_by_text("armed").first
    ).to_be_visible()
    changes = page.get_by_role("table", name="Lines").get_by_text("pct =")
    expect(changes).to_have_text(["pct = 0", "pct = 10", "pct = 15", "pct = 5"])
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("table", name="Probes")).to_contain_text("removed")

    page.get_by_title("coupon.code").click()
    page.get_by_role("menuitem", name="Group by this path").click()
    link(page.get_by_role("table", name="Groups"), "'BULK'").click()
    expect(page.get_by_label("Where")).to_have_value("coupon.code == 'BULK'")
    expect(page.get_by_role("table", name="Snapshots")).to_contain_text("pricing.discount")


def test_the_crash_comes_of_a_gift_note(page, expect, gateway, shop):
    port = shop()
    subprocess.run(
        [sys.executable, "load.py", "--port", str(port), "--crash"], cwd=SHOP, check=True
    )
    page.goto(gateway.address)
    link(page, "1 crash").click()
    expect(page.get_by_role("row", name="SIGSEGV")).to_contain_text("receipt.note_width")
    expect(page.get_by_title("note", exact=True)).to_contain_text("Happy birthday 🎂")
    expect(page.get_by_title("raw", exact=True)).to_contain_text("None")
    assert not SECRETS.search(page.content())
