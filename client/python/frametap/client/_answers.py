"""Answers, and how far to trust them."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from types import FrameType
from typing import Any, TypeVar

from google.protobuf.message import Message

from frametap.client._convert import word
from frametap.client.rows import Finding
from frametap.v1 import explain_pb2, process_pb2, selection_pb2

Row = TypeVar("Row")


class PartialAnswerWarning(UserWarning):
    """An answer has gaps, or lacks rows that no `limit` asked to leave out."""


@dataclass(frozen=True)
class Quality:
    """How far an answer can be trusted."""

    estimated: bool = False
    """The figures are scaled up from `recorded_share` of the time."""
    recorded_share: float = 1.0
    gaps: tuple[str, ...] = ()
    """What is missing, in words."""
    truncated: bool = False
    """There are more rows than these."""

    @property
    def exact(self) -> bool:
        return not (self.estimated or self.gaps or self.truncated)

    def __str__(self) -> str:
        estimate = [f"estimated from {self.recorded_share:.1%} of the time"] * self.estimated
        return "; ".join([*estimate, *self.gaps, *["truncated"] * self.truncated]) or "exact"


class Answer(list[Row]):
    """A list of rows, with their `quality` and the collector's whole `message`."""

    def __init__(self, rows: Iterable[Row], quality: Quality, message: Message) -> None:
        super().__init__(rows)
        self.quality = quality
        self.message: Any = message

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.quality}: {super().__repr__()}>"


class Explanation(Answer[Finding]):
    """Findings, best first. With none, `verdict` says whether that rules anything out."""

    message: explain_pb2.Explanation

    @property
    def verdict(self) -> str:
        """`found`, `nothing_separates` or `too_little_data`."""
        return word(explain_pb2.Verdict, self.message.verdict) or "unknown"


def gap_text(gap: process_pb2.Gap) -> str:
    return f"{word(process_pb2.GapReason, gap.reason)}: {gap.count}"


def gaps_of(quality: selection_pb2.Quality) -> list[str]:
    gaps = [gap_text(gap) for gap in quality.gaps]
    if quality.expired_before_unix_ns:
        before = datetime.fromtimestamp(quality.expired_before_unix_ns // 10**9)
        gaps.append(f"data from before {before} has expired")
    if quality.rounded_to_ns:
        gaps.append(f"the range is rounded to steps of {quality.rounded_to_ns / 1e9:g} s")
    return gaps + counted("processes that have stopped reporting", quality.silent_processes)


def counted(what: str, count: int) -> list[str]:
    return [f"{what}: {count}"] if count else []


def judge(
    quality: selection_pb2.Quality | None = None,
    gaps: Iterable[str] = (),
    *,
    truncated: bool = False,
    asked: bool = False,
) -> Quality:
    """Warns of gaps, and of a truncation unless the caller's own limit `asked` for it."""
    quality = quality or selection_pb2.Quality()
    share = quality.recorded_share if quality.estimated else 1.0
    judged = Quality(quality.estimated, share, (*gaps_of(quality), *gaps), truncated)
    if judged.gaps or (truncated and not asked):
        warnings.warn(f"the answer is partial: {judged}", PartialAnswerWarning, _callers_level())
    return judged


def _callers_level() -> int:
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level
