"""Saves a stream of pieces."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any, BinaryIO, Union

from frametap.client._connection import Call
from frametap.client._errors import InvalidArgument

Destination = Union[str, "os.PathLike[str]", BinaryIO]


def _copy(call: Call[Any], file: Any) -> Any:
    for response in call:
        file.write(response.data)
    return response.summary


def save(call: Call[Any], destination: Destination) -> Any:
    """Returns the summary. A path gets a private file, which appears only once it is whole."""
    with call:
        if not isinstance(destination, (str, os.PathLike)):
            return _copy(call, destination)
        path = Path(destination).resolve()
        if path.exists() and not path.is_file():
            raise InvalidArgument(f"{destination} is not a regular file: open it, and pass that")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".frametap-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                summary = _copy(call, file)
            draft.replace(path)
        return summary
