"""Turns times, durations, ids and choices as Python users give them into those of requests."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Any, TypedDict, Union

from frametap.v1.selection_pb2 import Selection

from frametap.client._errors import InvalidArgument
from frametap.client._program import ask

Duration = Union[timedelta, float, str]
"""A timedelta, seconds, or text such as "10ms"."""

Moment = Union[datetime, date, timedelta, float, str]
"""A datetime or date, local unless it has a zone; a timedelta ago; a Unix time; or "15m"."""

_SECOND = 10**9
_MOST_NS = 2**63 - 1
_LEAST_UNIX_TIME = 10**9  # A smaller number was surely meant as a duration.


class Scope(TypedDict, total=False):
    """Which of a service's data a query is about. The default is the last hour of all of it."""

    since: Moment | None
    until: Moment | None
    labels: Mapping[str, str] | None


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> dict[str, int]:
    parsed: dict[str, int] = ask("__time", "--", text)
    return parsed


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and math.isfinite(value)


def nanoseconds(name: str, duration: Duration | None) -> int:
    """Zero for None, which asks for the default. Any other duration must be more than that."""
    if duration is None:
        return 0
    if isinstance(duration, str):
        count = _parse(duration).get("duration_ns", 0)
    elif isinstance(duration, timedelta):
        count = duration // timedelta(microseconds=1) * 1000
    else:
        count = round(duration * _SECOND) if _is_number(duration) else 0
    if 0 < count <= _MOST_NS:
        return count
    raise InvalidArgument(
        f"{name}={duration!r} is not a duration above 0: give a timedelta, seconds or '10ms'"
    )


def _unix_ns(name: str, moment: Moment | None, now: int) -> int:
    count = None
    if moment is None:
        return 0
    if isinstance(moment, str):
        parsed = _parse(moment)
        count = now - parsed["duration_ns"] if "duration_ns" in parsed else parsed.get("unix_ns")
    elif isinstance(moment, timedelta):
        count = now - moment // timedelta(microseconds=1) * 1000 if moment >= timedelta() else None
    elif isinstance(moment, datetime):
        seconds = round(moment.replace(microsecond=0).timestamp())
        count = seconds * _SECOND + moment.microsecond * 1000 + getattr(moment, "nanosecond", 0)
    elif isinstance(moment, date):
        count = round(time.mktime(moment.timetuple())) * _SECOND
    elif _is_number(moment) and _LEAST_UNIX_TIME <= moment <= _MOST_NS / _SECOND:
        count = round(moment * _SECOND)
    elif isinstance(moment, int) and _LEAST_UNIX_TIME * _SECOND <= moment <= _MOST_NS:
        count = moment  # A row's `..._unix_ns`.
    if count is None:
        raise InvalidArgument(
            f"{name}={moment!r} is not a time: give a datetime, a timedelta ago, a Unix time, "
            "'15m' or '2027-01-02 15:04'"
        )
    return min(max(count, 1), _MOST_NS)


def check_keywords(given: Mapping[str, object], known: type) -> None:
    if unknown := sorted(given.keys() - known.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


def selection(service: str | None, scope: Scope) -> Selection:
    check_keywords(scope, Scope)
    now = time.time_ns()
    return Selection(
        service=service,
        labels=scope.get("labels"),
        since_unix_ns=_unix_ns("since", scope.get("since"), now),
        until_unix_ns=_unix_ns("until", scope.get("until"), now),
    )


def baseline(service: str, scope: Scope, other: Scope | None) -> Selection | None:
    """What `other` leaves unsaid is as in `scope`."""
    if other is None:
        return None
    has_range = other.get("since") is not None or other.get("until") is not None
    labels = {**(scope.get("labels") or {}), **(other.get("labels") or {})}
    inherited: Scope = {} if has_range else scope
    return selection(service, {**inherited, **other, "labels": labels})


def count(name: str, number: int | None) -> int:
    """Zero for None, which means no limit."""
    if number is not None and not 0 < number < 2**32:
        raise InvalidArgument(f"{name}={number!r} must be from 1 to {2**32 - 1}, or None")
    return number or 0


def identifier(text: str | None) -> int:
    """Of a probe or a recording. Zero for None."""
    if text is None:
        return 0
    try:
        number = int(text, 16)
    except (TypeError, ValueError):
        number = 0
    if not 0 < number < 2**64:
        raise InvalidArgument(f"{text!r} is not the id of a probe or a recording")
    return number


def choice(name: str, word: str, enum: Any) -> Any:
    """The value of a protobuf enum that `word` stands for."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    values = {key.removeprefix(prefix).lower(): value for key, value in enum.items() if value}
    if word not in values:
        raise InvalidArgument(f"{name}={word!r} is none of {', '.join(values)}")
    return values[word]


def texts(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
