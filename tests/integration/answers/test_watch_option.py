"""`frametap run --watch`, and what a snapshot holds."""

import pytest


def watch(home, source, *targets):
    flags = [word for target in targets for word in ("--watch", target)]
    output = home.run(home.script(source), flags=flags)
    return output, home.ask("snapshots", "app")[::-1]


def test_a_snapshot_is_a_frame_proxy_with_the_outcome(home):
    source = """
        RATE, UNUSED, count = 3, 4, "a global that is only an attribute's name"
        def make(offset):
            def price(items, api_key, *rest, size=1):
                items.append(len(items) * RATE + offset + items.count(0))
                total = sum(items)
                return {"total": total, "scale": lambda: size}
            return price
        make(10)([1, 2], "hunter2hunter2", 5)
    """
    _, [row] = watch(home, source, "__main__.make.price")
    assert row["function"] == "__main__.make.<locals>.price"
    values = row["values"]
    assert {path: values[path] for path in ["items[1]", "rest[0]", "size", "offset"]} == {
        "items[1]": 2,
        "rest[0]": 5,
        "size": 1,
        "offset": 10,
    }
    assert "items[2]" not in values
    assert "total" not in values
    assert (row["exit_values"]["items[2]"], values["@return['total']"]) == (16, 19)
    assert row["globals"] == {"RATE": 3}
    assert row["builtins"].keys() == {"len", "sum"}
    assert (row["outcome"], row["line"]) == ("returned", 7)
    assert [(frame["function"], frame["line"]) for frame in row["stack"]] == [
        ("__main__.<module>", 9)
    ]
    assert "api_key" in row["redacted"]
    assert "hunter2" not in str(row)
    assert home.cli("show", row["id"], "items[1]").stdout == "items[1] = 2\n"


def test_a_secret_argument_stays_hidden_in_the_outcome(home):
    source = """
        def login(user, password):
            if user == "ann": return password
            raise ValueError(f"{user} sent {password}")
        login("ann", "correct horse")
        try: login("bob", "correct horse")
        except ValueError: pass
    """
    _, rows = watch(home, source, "__main__.login")
    assert [row["outcome"] for row in rows] == ["returned", "raised"]
    assert "ValueError" in rows[1]["values"]["@exception"]
    assert "bob sent" in str(rows[1]["values"])
    assert "horse" not in str(rows) + str(home.ask("errors", "app"))


def test_generators_and_coroutines_give_one_snapshot_a_call(home):
    source = """
        import asyncio
        def numbers(count):
            yield from range(count)
            return "done"
        async def fetch(name):
            await asyncio.sleep(0.05)
            return name * 2
        async def main(): await asyncio.gather(fetch("a"), fetch("b"))
        list(numbers(3))
        asyncio.run(main())
    """
    _, rows = watch(home, source, "__main__.numbers", "*.fetch")
    assert sorted((row["values"].get("name", ""), row["values"]["@return"]) for row in rows) == [
        ("", "done"),
        ("a", "aa"),
        ("b", "bb"),
    ]
    assert all(row["duration_ns"] > 45_000_000 for row in rows[1:])


def test_watching_keeps_nothing_alive(home):
    source = """
        import weakref
        class Thing: pass
        def use(box):
            thing = box.pop()
            alive = weakref.ref(thing)
            del thing
            print(alive())
        use([Thing()])
    """
    output, rows = watch(home, source, "__main__.use")
    assert (output, len(rows)) == ("None\n", 1)


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.execv('/bin/true', ['true'])"])
def test_a_call_that_the_process_dies_in_keeps_its_arguments(home, ending):
    _, [row] = watch(home, f"import os\ndef last(note): {ending}\nlast('bye')", "__main__.last")
    assert (row["outcome"], row["values"]) == ("unfinished", {"note": "bye"})


def test_calls_past_the_rate_limit_are_counted(home):
    source = "def hot(n): pass\nfor n in range(500): hot(n)"
    home.run(home.script(source), flags=["--watch", "__main__.hot", "--watch-rate", "1"])
    answer = home.cli("snapshots", "app", "--json")
    kept = len(answer.stdout.splitlines())
    assert 10 <= kept < 20
    assert f"{500 - kept}" in answer.stderr
