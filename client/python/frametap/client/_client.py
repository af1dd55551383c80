"""The client, and its calls about the collector itself."""

from __future__ import annotations

import os

from frametap.client import _convert, _scope, rows
from frametap.client._answers import Answer, judge
from frametap.client._calls import CallQueries
from frametap.client._connection import Connection
from frametap.client._errors import InvalidArgument
from frametap.client._files import Destination, save
from frametap.client._probes import Probes
from frametap.client._scope import Duration, Moment
from frametap.client._values import ValueQueries
from frametap.v1 import admin_pb2, dashboard_pb2

ENTRIES_A_PAGE = 10_000


class Client(CallQueries, ValueQueries, Probes):
    """A connection to a collector, which threads may share.

    What is not given is found as the command line finds it: in FRAMETAP_* variables and
    frametap.toml. With no collector named it is the local one, which is started if need be.
    `timeout` is for each call but streams.
    """

    def __init__(
        self,
        collector: str | None = None,
        *,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        tls_ca: str | os.PathLike[str] | None = None,
        tls_cert: str | os.PathLike[str] | None = None,
        tls_key: str | os.PathLike[str] | None = None,
        timeout: Duration = 120,
    ) -> None:
        if token is not None and token_file is not None:
            raise InvalidArgument("give token or token_file, not both")
        files = {
            "token-file": token_file,
            "tls-ca": tls_ca,
            "tls-cert": tls_cert,
            "tls-key": tls_key,
        }
        paths = {flag: path and os.fspath(path) for flag, path in files.items()}
        seconds = _scope.nanoseconds("timeout", timeout) / 1e9
        self._connection = Connection({"collector": collector, **paths}, token, seconds)

    def close(self) -> None:
        """Cancels the streams that are open, which ends their foreground probes."""
        self._connection.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self._connection.address or 'the local collector'}>"

    def status(self) -> admin_pb2.GetStatusResponse:
        """The caller's name and roles, and the collector's version, store and warnings."""
        return self._connection.call(admin_pb2.GetStatusRequest(), admin_pb2.GetStatusResponse)

    def metrics(self) -> str:
        """The collector's metrics, in Prometheus's text format."""
        request = admin_pb2.GetMetricsRequest()
        return self._connection.call(request, admin_pb2.GetMetricsResponse).text

    def audit(
        self,
        service: str | None = None,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = None,
    ) -> Answer[rows.AuditEntry]:
        """Who probed, recorded or paused what, latest first, by default from the log's start."""
        bounds = _scope.selection(service, {"since": since, "until": until})
        request = admin_pb2.ListAuditEntriesRequest(
            service=service, since_unix_ns=bounds.since_unix_ns, until_unix_ns=bounds.until_unix_ns
        )
        most = _scope.count("limit", limit) or 2**32
        entries: list[rows.AuditEntry] = []
        repeated = 0  # A page starts at the last one's time, which several entries may have.
        while True:
            request.limit = repeated + min(most - len(entries), ENTRIES_A_PAGE)
            response = self._connection.call(request, admin_pb2.ListAuditEntriesResponse)
            entries += map(_convert.audit_entry, response.entries[repeated:])
            if not response.more or len(entries) >= most:
                return Answer(entries, judge(truncated=response.more, asked=True), response)
            last = entries[-1]["unix_ns"]
            repeated = sum(entry.unix_ns == last for entry in response.entries)
            request.until_unix_ns = last + 1

    def backup(self, file: Destination) -> int:
        """Copies the store to a path or a binary file. Returns its size."""
        call = self._connection.stream(admin_pb2.BackupRequest(), admin_pb2.BackupResponse)
        return int(save(call, file).bytes)

    def dashboard(self, port: int | None = None) -> str:
        """An address that opens the dashboard and signs you in, so it is a secret."""
        address = self._connection.address
        is_here = not address or address.startswith("unix:")
        request = dashboard_pb2.OpenDashboardRequest(start=is_here, port=port)
        found = self._connection.call(request, dashboard_pb2.OpenDashboardResponse)
        host = found.host or ("localhost" if is_here else address.rpartition(":")[0])
        return f"{'https' if found.tls else 'http'}://{host}:{found.port}/#token={found.token}"

    def start_session(self) -> str:
        """A token with the caller's name and roles that lasts for twelve hours."""
        request = dashboard_pb2.StartSessionRequest()
        return self._connection.call(request, dashboard_pb2.StartSessionResponse).token

    def end_session(self) -> None:
        """Ends the session whose token this client has."""
        self._connection.call(dashboard_pb2.EndSessionRequest(), dashboard_pb2.EndSessionResponse)
