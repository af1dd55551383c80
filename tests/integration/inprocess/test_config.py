import asyncio
import copy
import pickle
import threading
from urllib.parse import quote

import pytest

from frametap import Config, ConfigStack


def test_an_unset_option_reads_as_its_default():
    assert (Config().depth, Config().is_set("depth")) == (5, False)
    assert Config(depth=5).is_set("depth")


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("depth", "6", 6),
        ("depth", 6.0, 6),
        ("buffer", "64MB", 64 << 20),
        ("budget", "1.5%", 0.015),
        ("budget", 0.1 + 0.2, 0.3),
        ("budget", 1.0, 1.0),
        ("calls", "ALL", "all"),
        ("calls", False, "off"),
        ("watch", "a.b, c.d", ("a.b", "c.d")),
        ("redact_names", ["a,b"], ("a,b",)),
        ("labels", {"shard": 3}, {"shard": "3"}),
        ("labels", "a=1,b=2", {"a": "1", "b": "2"}),
    ],
)
def test_a_value_is_converted_by_its_type(name, given, expected):
    config = Config()
    setattr(config, name, given)
    assert getattr(config, name) == expected
    assert Config(**{name: getattr(config, name)}) == config


@pytest.mark.parametrize("bad", [-1, 33, 2**70, 1.5, True, "deep", b"6", [1, 2], float("nan")])
def test_a_bad_value_changes_nothing(bad):
    config = Config(depth=6)
    with pytest.raises(ValueError, match="^depth .* a whole number from 0 to 32"):
        config.depth = bad
    assert config.depth == 6


def test_unsetting():
    config = Config(depth=6, max_items=7, calls="all")
    config.discard("depth")
    del config.max_items
    config.calls = None
    assert not any(map(config.is_set, Config.options))
    assert config == Config()


@pytest.mark.parametrize(
    "use",
    [
        lambda name: Config(**{name: 1}),
        lambda name: getattr(Config(), name),
        lambda name: setattr(Config(), name, 1),
        lambda name: Config().discard(name),
        lambda name: Config().is_set(name),
        lambda name: Config().inherit_if_not_set(name, 1),
    ],
)
def test_an_unknown_name_gets_a_suggestion(use):
    with pytest.raises(ValueError, match="unknown option dept: did you mean depth"):
        use("dept")


def test_inheriting():
    def inherited(config):
        config.inherit_if_not_set("depth", 9)
        return config.depth

    assert inherited(Config()) == 9
    with Config(depth=7):
        assert inherited(Config()) == 7
        assert inherited(Config(depth=5)) == 5


@pytest.mark.parametrize(
    "clone",
    [Config.copy, Config, copy.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))],
)
def test_copies_are_equal_and_independent(clone):
    original = Config(depth=5, labels={"a": "b"})
    other = clone(original)
    assert (other, hash(other), other.is_set("depth")) == (original, hash(original), True)
    other.depth = 7
    assert other != original
    assert original.depth == 5


def test_equality_is_by_effective_value():
    assert len({Config(depth=5), Config()}) == 1
    assert Config() != Config().values()
    assert Config(depth=6).values() == {**Config().values(), "depth": 6}


def test_the_table_of_options_is_read_only():
    assert (Config.options["depth"].type, Config.options["depth"].default) == (int, 5)
    assert list(Config.options) == list(Config().values())
    assert not hasattr(Config(), "colour")
    with pytest.raises(TypeError):
        Config.options["colour"] = Config.options["depth"]


def test_summary_and_repr():
    config = Config(depth=6, calls="auto")
    assert config.summary() == "Config(depth=6)"
    assert repr(config).startswith("Config(calls='auto', depth=6, [app=(), backlog=")


def test_mangling():
    config = Config(depth=6, service="a b/é&%", capture=["a['x,y']"], labels={"k": "v"})
    text = config.get_mangle_string()
    assert quote(text, safe="") == text
    assert Config.demangle(text) == config.summary()
    assert Config.demangle("v1~depth.6") == "Config(depth=6)"
    with pytest.raises(ValueError, match="not a string of options"):
        Config.demangle("depth=6")


def test_the_stack():
    stack, outer, inner = ConfigStack(), Config(depth=1), Config(depth=2)
    with outer, pytest.raises(KeyError), stack.enter(inner):
        assert (len(stack), stack.top()) == (2, inner)
        raise KeyError
    assert (len(stack), ConfigStack.top_or_none()) == (0, None)
    with pytest.raises(IndexError):
        stack.top()


def test_generators_may_leave_in_any_order():
    def scoped(depth):
        with Config(depth=depth):
            yield

    first, second = scoped(1), scoped(2)
    next(first), next(second)
    first.close()
    assert ConfigStack.top().depth == 2
    second.close()
    assert not ConfigStack()


def test_the_stack_is_private_to_a_thread():
    seen = []
    with Config(depth=1):
        thread = threading.Thread(target=lambda: seen.append(len(ConfigStack())))
        thread.start()
        thread.join()
    assert seen == [0]


def test_the_stack_is_private_to_a_task():
    async def scoped(depth):
        with Config(depth=depth):
            await asyncio.sleep(0)
            return len(ConfigStack()), ConfigStack.top().depth

    async def both():
        return await asyncio.gather(scoped(1), scoped(2))

    assert asyncio.run(both()) == [(1, 1), (1, 2)]
