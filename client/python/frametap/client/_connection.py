"""A channel to a collector, and calls on it."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from frametap.client._errors import Denied, Error, InvalidArgument, NotFound, Timeout, Unavailable
from frametap.client._program import ask
from frametap.v1 import (
    admin_pb2,
    admin_pb2_grpc,
    control_pb2,
    control_pb2_grpc,
    dashboard_pb2,
    dashboard_pb2_grpc,
    query_pb2,
    query_pb2_grpc,
)

Response = TypeVar("Response", bound=Message)

_SERVICES = (
    (admin_pb2, admin_pb2_grpc),
    (control_pb2, control_pb2_grpc),
    (dashboard_pb2, dashboard_pb2_grpc),
    (query_pb2, query_pb2_grpc),
)
_ERRORS: dict[grpc.StatusCode, type[Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidArgument,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.PERMISSION_DENIED: Denied,
    grpc.StatusCode.UNAUTHENTICATED: Denied,
}
# A collector that is stopping cancels the calls that outlast its grace.
_OUTAGES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


def _open_channel(address: str, plan: dict[str, Any]) -> grpc.Channel:
    arguments = list(plan["arguments"].items())
    if not plan["tls"]:
        return grpc.insecure_channel(address, arguments)
    pems = [plan[name].encode() or None for name in ("authorities", "key", "certificates")]
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), arguments)


def _release(channel: grpc.Channel, calls: Iterable[Call[Any]], home: int | None) -> None:
    for call in list(calls):
        call.cancel()
    channel.close()
    if home is not None:
        os.close(home)


class Connection:
    """Each RPC has a request type of its own, so a request says which to call."""

    def __init__(self, options: Mapping[str, object], token: str | None, timeout: float) -> None:
        if token is not None:
            options = {**options, "token-file": "/dev/stdin"}  # Other users can read arguments.
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        plan = ask("__channel", *flags, stdin=token or "")
        self.address: str = plan["address"]  # Empty for the local collector.
        self.timeout = timeout
        self._metadata = [("authorization", f"Bearer {plan['token']}")] if plan["token"] else []

        # A socket's path must be short, and the home's may be of any length.
        socket = Path(os.fsdecode(bytes.fromhex(plan["socket_hex"])))
        self._environment = {**os.environ, "FRAMETAP_HOME": str(socket.parent)}
        self._home = None if self.address else os.open(socket.parent, os.O_PATH)
        address = self.address or f"unix:/proc/self/fd/{self._home}/{socket.name}"
        channel = _open_channel(address, plan)
        self._calls: weakref.WeakSet[Call[Any]] = weakref.WeakSet()
        self.close = weakref.finalize(self, _release, channel, self._calls, self._home)

        self._methods: dict[str, Any] = {}
        for messages, stubs in _SERVICES:
            for name, service in messages.DESCRIPTOR.services_by_name.items():
                stub = getattr(stubs, f"{name}Stub")(channel)
                for method in service.methods:
                    self._methods[method.input_type.name] = getattr(stub, method.name)

    def call(self, request: Message, _: type[Response], extra_seconds: float = 0) -> Response:
        try:
            response: Response = self._start(request, self.timeout + extra_seconds)
        except grpc.RpcError as error:
            raise self.explain(error) from None
        return response

    def stream(self, request: Message, _: type[Response]) -> Call[Response]:
        """It has no deadline, since its reader sets the pace."""
        try:
            call: Call[Response] = Call(self, self._start(request, None))
        except grpc.RpcError as error:
            raise self.explain(error) from None
        self._calls.add(call)
        return call

    def explain(self, error: grpc.RpcError) -> Error:
        collector = f"the collector at {self.address}" if self.address else "the local collector"
        if error.code() in _OUTAGES:
            cause = f"cannot reach {collector} ({error.details()})"
            return Unavailable(f"{cause}. `frametap doctor` finds out why")
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            cause = f"{collector} gave no answer within {self.timeout:g} s"
            return Timeout(f"{cause}. Try a shorter range, or a longer timeout")
        return _ERRORS.get(error.code(), Error)(error.details())

    def _start(self, request: Message, timeout: float | None) -> Any:
        if not self.close.alive:
            raise Error("the client is closed")
        if self._home is not None:
            self._revive(self._home)
        method = self._methods[request.DESCRIPTOR.name]
        return method(request, timeout=timeout, metadata=self._metadata)

    def _revive(self, home: int) -> None:
        """Starts the local collector if it has gone. Trying a call twice could act twice."""
        ping, request = self._methods["GetStatusRequest"], admin_pb2.GetStatusRequest()
        try:
            ping(request, timeout=self.timeout)
        except grpc.RpcError as error:
            if error.code() not in _OUTAGES:
                raise
            ask("__channel", environment=self._environment)
            anew = os.open(self._environment["FRAMETAP_HOME"], os.O_PATH)
            os.dup2(anew, home, inheritable=False)
            os.close(anew)
            ping(request, timeout=self.timeout, wait_for_ready=True)


class Call(Generic[Response]):
    """A stream under way. Its last message is a summary, or reading it fails."""

    def __init__(self, connection: Connection, responses: Any) -> None:
        self._connection = connection
        self._responses = responses

    def __iter__(self) -> Iterator[Response]:
        try:
            while response := next(self._responses or iter(()), None):
                yield response
                if response.HasField("summary"):
                    return
        except grpc.RpcError as error:
            raise self._connection.explain(error) from None
        raise Unavailable("the collector's answer ended early. Try again")

    def cancel(self) -> None:
        # Freed now, since its destructor takes a lock that gRPC's thread may hold for good at exit.
        responses, self._responses = self._responses, None
        if responses:
            responses.cancel()

    def __enter__(self) -> Call[Response]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()
