"""Tags, and the request that the running code serves."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import frametap._capture  # noqa: F401  It defines the type that current_request() returns.
from frametap._native import _agent

_Function = TypeVar("_Function", bound=Callable[..., Any])

current_request = _agent.current_request


class tag:
    """Adds its values to `@request.tags` inside a `with` block or a decorated function.

    They hold across `await` and in tasks created inside. An inner tag hides an outer one of the
    same name. One `tag` can be entered many times, and from many threads.
    """

    __slots__ = ("_values",)

    def __init__(self, /, **values: object) -> None:
        self._values = values

    def __enter__(self) -> None:
        _agent.change_tags(lambda entered: _merge([*(entered or ()), self]))

    def __exit__(self, *exception: object) -> None:
        _agent.change_tags(self._leave)

    def _leave(self, entered: list[tag] | None) -> tuple[dict[str, object], list[tag]]:
        # A generator can leave out of order, or in another context than it entered in.
        rest = list(reversed(entered or ()))
        if self in rest:
            rest.remove(self)
        return _merge(rest[::-1])

    def __call__(self, function: _Function) -> _Function:
        import inspect

        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "frametap.tag cannot decorate a generator, which runs after the call has returned: "
                "put `with frametap.tag(...)` around the loop that reads it"
            )

        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def call_and_await(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        wrapper = call_and_await if inspect.iscoroutinefunction(function) else call
        return cast(_Function, functools.wraps(function)(wrapper))


def _merge(entered: list[tag]) -> tuple[dict[str, object], list[tag]]:
    return {name: value for each in entered for name, value in each._values.items()}, entered
