"""Queries and probes from Python. It takes the `client` extra.

with Client() as client:
    rows = client.top("shop", since="10m")
"""

try:
    import grpc  # noqa: F401
    from google.protobuf.message import Message  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "frametap.client needs grpcio and protobuf: pip install 'frametap[client]'"
    ) from error

from frametap.client import rows
from frametap.client._answers import Answer, Explanation, PartialAnswerWarning, Quality
from frametap.client._client import Client
from frametap.client._errors import Denied, Error, InvalidArgument, NotFound, Timeout, Unavailable
from frametap.client._scope import Duration, Moment, Scope
from frametap.client._streams import Hits, Snapshots

__all__ = [
    "Answer",
    "Client",
    "Denied",
    "Duration",
    "Error",
    "Explanation",
    "Hits",
    "InvalidArgument",
    "Moment",
    "NotFound",
    "PartialAnswerWarning",
    "Quality",
    "Scope",
    "Snapshots",
    "Timeout",
    "Unavailable",
    "rows",
]
