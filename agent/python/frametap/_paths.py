"""Access paths, and the differences between two values."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from frametap._native import _agent


class AccessKind(IntEnum):
    """How a step reaches a child, and whether the child is there."""

    ATTR = 0
    ARRAY_ITEM = 1
    MAP_ITEM = 2
    ATTR_MISSING = 3
    ARRAY_ITEM_MISSING = 4
    MAP_ITEM_MISSING = 5


class OpaqueKey(NamedTuple):
    """Stands for a dict key that is no literal, or is too long or secret to show."""

    type_name: str
    position: int


class AccessStep(NamedTuple):
    """One step of a path. The key is an attribute's name, an index or a dict key."""

    kind: AccessKind
    key: Any


def _make_step(kind: int, key: object) -> AccessStep:
    return AccessStep(AccessKind(kind), key)


if TYPE_CHECKING:
    from frametap._native.path_binding import AccessPath as AccessPath
else:
    AccessPath = _agent.load_paths(_make_step, OpaqueKey)

first_mismatch = _agent.first_mismatch
diff = _agent.diff
