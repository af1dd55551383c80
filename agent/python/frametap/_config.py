"""Scoped options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from frametap._native import _agent


class Option(NamedTuple):
    """What an option was declared with."""

    type: type
    default: Any
    doc: str


class UnknownOptionError(AttributeError, ValueError):
    """An attribute that names no option. It is an AttributeError so that `hasattr` works."""


def _declared_options() -> Mapping[str, Option]:
    defaults = _agent.Settings()
    table = {}
    for name, doc, *_ in _agent.describe_options():
        default = defaults._get(name)
        table[name] = Option(type(default), default, doc)
    return MappingProxyType(table)


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, MappingProxyType) else value


class Config(_agent.Settings):
    """Values for some of the options, each an attribute.

    Inside `with config:`, captures in this thread or task use them. An option takes its own type
    or the text that a flag would; None unsets it. A bad name or value is a ValueError.
    """

    __slots__ = ()

    options: ClassVar[Mapping[str, Option]] = _declared_options()

    def __init__(self, copy_from: Config | None = None, /, **options: object) -> None:
        if copy_from is not None:
            self._demangle(copy_from.get_mangle_string())
        for name, value in options.items():
            self._set(name, value)

    def __getattr__(self, name: str) -> Any:
        try:
            return self._get(name)
        except ValueError as error:
            raise UnknownOptionError(*error.args) from None

    def __setattr__(self, name: str, value: object) -> None:
        self._set(name, value)

    def __delattr__(self, name: str) -> None:
        self.discard(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.options]

    def inherit_if_not_set(self, name: str, default: object = None) -> None:
        """Gives an unset option the value of the stack's top or, with no stack, `default`."""
        if not self.is_set(name):
            top = ConfigStack.top_or_none()
            self._set(name, default if top is None else top._get(name))

    def copy(self) -> Config:
        """An independent Config with the same options set."""
        return type(self)(self)

    def values(self) -> dict[str, Any]:
        """Every option's value, set or not."""
        return {name: _plain(self._get(name)) for name in self.options}

    def summary(self) -> str:
        """The options that differ from their defaults: `Config(depth=6)`."""
        changed = [name for name in self.options if self._get(name) != self.options[name].default]
        return f"{type(self).__name__}({self._describe(changed)})"

    @classmethod
    def demangle(cls, text: str) -> str:
        """The summary of the Config that `get_mangle_string` made `text` from."""
        return cls.from_mangle_string(text).summary()

    @classmethod
    def from_mangle_string(cls, text: str) -> Config:
        """The Config that `get_mangle_string` made `text` from."""
        config = cls()
        config._demangle(text)
        return config

    def _describe(self, names: list[str]) -> str:
        return ", ".join(f"{name}={_plain(self._get(name))!r}" for name in sorted(names))

    def __repr__(self) -> str:
        given = self._describe([name for name in self.options if self.is_set(name)])
        unset = self._describe([name for name in self.options if not self.is_set(name)])
        return f"{type(self).__name__}({given}{', ' if given else ''}[{unset}])"

    def __eq__(self, other: object) -> bool:
        return self.values() == other.values() if isinstance(other, Config) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._describe(list(self.options)))

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_mangle_string, (self.get_mangle_string(),)

    def __enter__(self) -> Config:
        _agent.set_entered_configs((*_agent.entered_configs(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        # Generators that share a thread can leave in any order, so this need not be the top.
        stack = list(_agent.entered_configs())
        for index in reversed(range(len(stack))):
            if stack[index] is self:
                del stack[index]
                break
        _agent.set_entered_configs(tuple(stack))


class ConfigStack:
    """A view of the Configs that the current thread or asyncio task has entered."""

    __slots__ = ()

    @staticmethod
    def top() -> Config:
        """The innermost Config. IndexError if there is none."""
        top = ConfigStack.top_or_none()
        if top is None:
            raise IndexError("no Config has been entered in this thread or task")
        return top

    @staticmethod
    def top_or_none() -> Config | None:
        """The innermost Config, if there is one."""
        stack = _agent.entered_configs()
        return stack[-1] if stack else None

    @staticmethod
    @contextmanager
    def enter(config: Config) -> Iterator[Config]:
        """The same as `with config:`."""
        with config:
            yield config

    def __len__(self) -> int:
        return len(_agent.entered_configs())
