"""`errors` counts each exception once, with where it came from and where it stopped."""

import sys

ALL = ["--calls", "off", "--errors", "all"]


def groups(home):
    """(type, origin, line) to {(catch site, line): count}, with modules left off."""
    short = lambda row: row["function"].removeprefix("__main__.")  # noqa: E731
    return {
        (row["type"], short(row), row["line"]): {
            (short(site), site["line"]): site["count"] for site in row["caught_in"]
        }
        for row in home.ask("errors", "app")
    }


def test_origin_catch_site_and_locals(home):
    source = """
        import contextlib, json
        class Refused(Exception): pass
        def weight(item): return item["grams"]
        def parse(text): return json.loads(text)
        def refuse(): raise Refused("no")
        def shipping(order, token):
            with contextlib.nullcontext():
                try: return weight(order[0])
                finally: tidy()
        def tidy():
            try: refuse()
            except Refused: pass
        def relay(text):
            try: parse(text)
            except ValueError as error: raise error
        def local():
            try: {}["caught where it is raised"]
            except KeyError: pass
        def view(number):
            local()
            try: shipping([{"sku": number}], "s3cr3t-value")
            except KeyError: pass
            try: relay("{")
            except ValueError: pass
        for number in range(300): view(number)
    """
    home.run(home.script(source), flags=ALL)
    assert groups(home) == {
        ("KeyError", "weight", 4): {("view", 22): 300},
        ("__main__.Refused", "refuse", 6): {("tidy", 12): 300},
        ("json.decoder.JSONDecodeError", "parse", 5): {("view", 24): 300},
    }
    [row] = [row for row in home.ask("errors", "app") if row["type"] == "KeyError"]
    assert "grams" in row["message"]
    assert "item['sku']" in row["values"]
    assert not row["estimated"]
    shown = home.cli("show", row["example"]).stdout
    assert "order[0]['sku']" in shown
    assert "s3cr3t" not in shown
    assert len(home.ask("snapshots", "app", "--errors")) < 30


def test_control_flow_is_no_error_and_a_task_fails_once(home):
    source = """
        import asyncio, sys
        class Empty:
            def __iter__(self): return self
            def __next__(self): raise StopIteration
        def items(): yield 1; yield 2
        async def waits(): await asyncio.sleep(10)
        async def fails(): raise OSError
        async def relay(): await asyncio.ensure_future(fails())
        async def main():
            task = asyncio.ensure_future(waits())
            await asyncio.sleep(0)
            task.cancel()
            try: await relay()
            except OSError: pass
        def leave(): sys.exit(0)
        list(Empty()), next(items()), asyncio.run(main()), leave()
    """
    home.run(home.script(source), flags=ALL)
    assert groups(home) == {("OSError", "fails", 8): {("main", 14): 1}}


def test_by_default_and_what_the_answer_says_before_3_12(home):
    source = """
        import os
        def fails(): 1 / 0
        for _ in range(5):
            try: fails()
            except ZeroDivisionError: pass
        os._exit(0)
    """
    home.run(home.script(source), flags=["--calls", "off"])
    if sys.version_info < (3, 12):
        answer = home.cli("errors", "app", "--json")
        assert (answer.stdout, "--errors all" in answer.stderr) == ("", True)
        home.run(home.script(source), flags=[])
    assert groups(home) == {("ZeroDivisionError", "fails", 3): {("<module>", 5): 5}}


def test_a_storm_is_sampled_and_said_to_be(home):
    source = """
        import time
        def fails(): raise ValueError
        count, end = 0, time.monotonic() + 2
        while time.monotonic() < end:
            try: fails()
            except ValueError: count += 1
        print(count)
    """
    count = int(home.run(home.script(source), flags=[]))
    [row] = home.ask("errors", "app")
    assert row["estimated"]
    assert row["count"] < count / 2
    # Loose, since the spells are so short that one wait for the CPU can outweigh them.
    assert row["count"] < row["estimated_count"] < count * 10


def test_installed_packages_are_not_the_application_unless_named(home):
    program = ["-m", "timeit", "-n", "1", "-r", "1", "-s", "import json, time; time.sleep(2.5)"]
    statement = ["try: json.loads('{')", "except ValueError: pass"]
    home.run(*program, *statement, flags=ALL)
    answer = home.cli("errors", "app", "--json")
    assert (answer.stdout, "--app" in answer.stderr) == ("", True)
    home.run(*program, *statement, flags=[*ALL, "--app", "json"])
    assert [row["function"] for row in home.ask("errors", "app")] == [
        "json.decoder.JSONDecoder.raw_decode"
    ]
