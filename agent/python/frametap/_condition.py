"""The language of `--when` and `--where`, for values at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

from frametap._native import _agent

if TYPE_CHECKING:
    from collections.abc import Mapping

    from frametap._capture import Capture


class Condition:
    """A condition, under the Config that is entered when it is made.

    Raises ValueError if the text is malformed, or reads a path that is secret by its name.
    """

    def __init__(self, text: str) -> None:
        self._compiled = _agent.compile_condition(text)
        self._text = text

    def judge(
        self, values: Mapping[str, object] | Capture, *, duration: float | None = None
    ) -> bool | None:
        """The verdict, or None if it is unknown.

        Objects by name are judged as by `--when`, and a Capture as by `--where`. `duration` is
        `@duration` in seconds.
        """
        return _agent.judge(
            self._compiled, values, -1 if duration is None else round(duration * 1e9)
        )

    def __repr__(self) -> str:
        return f"Condition({self._text!r})"
