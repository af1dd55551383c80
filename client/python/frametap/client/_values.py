"""The client's queries about exceptions, crashes and captured calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from frametap.client import _convert, _convert_values, _scope, rows
from frametap.client._answers import Answer, Explanation, counted, judge
from frametap.client._connection import Connection
from frametap.client._scope import Duration, Scope
from frametap.client._streams import Snapshots, judge_snapshots
from frametap.v1 import crash_query_pb2, error_query_pb2, explain_pb2, snapshot_query_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

GROUPS_A_PAGE = 200_000  # The collector counts anew for each page.


def _coverage_gaps(response: error_query_pb2.ListErrorsResponse) -> list[str]:
    if not response.reporting_processes:
        return ["no process reports exceptions in this range: none ran, or `errors` is off"]
    if response.processes_without_application == response.reporting_processes:
        return ["no process has application code, so no exception counts: see the `app` option"]
    return counted("processes that do not report exceptions", response.unwatched_processes)


def _explanation_gaps(summary: explain_pb2.Explanation) -> list[str]:
    gaps = counted("calls that could not be judged", summary.unjudged)
    if summary.verdict == explain_pb2.VERDICT_TOO_LITTLE_DATA:
        groups = f"{summary.chosen} chosen calls and {summary.others} others"
        gaps.append(f"too little data to tell: {groups}. {summary.advice}".strip())
    elif not summary.findings:
        gaps += counted("paths that were cut or redacted", summary.hidden_path_count)
    return gaps + [f"snapshots taken only when {each}" for each in summary.conditions_of_snapshots]


class ValueQueries:
    _connection: Connection

    def errors(
        self, service: str, *, limit: int | None = None, **scope: Unpack[Scope]
    ) -> Answer[rows.ErrorGroup]:
        """Exceptions, swallowed ones too, by type and origin, most frequent first."""
        request = error_query_pb2.ListErrorsRequest(
            selection=_scope.selection(service, scope), limit=_scope.count("limit", limit)
        )
        response = self._connection.call(request, error_query_pb2.ListErrorsResponse)
        trusted = _convert.trust(response.quality)
        groups = [_convert_values.error_group(group, trusted) for group in response.groups]
        more, gaps = response.group_count > len(groups), _coverage_gaps(response)
        quality = judge(response.quality, gaps, truncated=more, asked=limit == len(groups))
        return Answer(groups, quality, response)

    def crashes(
        self, service: str, *, limit: int | None = None, **scope: Unpack[Scope]
    ) -> Answer[rows.Crash]:
        """The processes that died, latest first."""
        request = crash_query_pb2.ListCrashesRequest(
            selection=_scope.selection(service, scope), limit=_scope.count("limit", limit)
        )
        response = self._connection.call(request, crash_query_pb2.ListCrashesResponse)
        shown = len(response.crashes)
        more = response.crash_count > shown
        quality = judge(response.quality, truncated=more, asked=limit == shown)
        return Answer(map(_convert_values.crash, response.crashes), quality, response)

    def snapshots(
        self,
        service: str,
        target: str | None = None,
        *,
        where: str | None = None,
        probe: str | None = None,
        errors: bool = False,
        limit: int | None = None,
        **scope: Unpack[Scope],
    ) -> Snapshots:
        """Captured calls, latest first: those of probes, or with `errors` those of exceptions."""
        request = snapshot_query_pb2.ListSnapshotsRequest(
            selection=_scope.selection(service, scope),
            target=target,
            where=where,
            probe_id=_scope.identifier(probe),
            errors=errors,
            limit=_scope.count("limit", limit),
        )
        return Snapshots(self._connection.stream(request, snapshot_query_pb2.ListSnapshotsResponse))

    def groups(
        self,
        service: str,
        target: str | None = None,
        *,
        by: str,
        where: str | None = None,
        probe: str | None = None,
        errors: bool = False,
        limit: int | None = None,
        **scope: Unpack[Scope],
    ) -> Answer[rows.Group]:
        """The same snapshots, counted by their value at a path, or its `len()` or `type()`."""
        listing = snapshot_query_pb2.ListSnapshotsRequest(
            selection=_scope.selection(service, scope),
            target=target,
            where=where,
            probe_id=_scope.identifier(probe),
            errors=errors,
        )
        most = _scope.count("limit", limit) or 2**32
        groups: list[rows.Group] = []
        counts = set()
        while True:
            listing.limit = min(most - len(groups), GROUPS_A_PAGE)
            request = snapshot_query_pb2.GroupSnapshotsRequest(snapshots=listing, path=by)
            response = self._connection.call(request, snapshot_query_pb2.GroupSnapshotsResponse)
            groups += (_convert_values.group(by, group) for group in response.groups)
            counts.add(response.snapshot_count)
            if not response.summary.more or len(groups) == most:
                gaps = ["snapshots came or went between pages: give `until`"] * (len(counts) > 1)
                return Answer(groups, judge_snapshots(response.summary, gaps), response)
            listing.page_token = response.summary.next_page_token

    def show(self, id: str, path: str | None = None) -> rows.Snapshot:
        """One snapshot, or only its values at a path."""
        request = snapshot_query_pb2.GetSnapshotRequest(id=id, path=path)
        response = self._connection.call(request, snapshot_query_pb2.GetSnapshotResponse)
        return _convert_values.snapshot(response.snapshot)

    def diff(self, left: str, right: str) -> Answer[rows.Mismatch]:
        """Every path at which two snapshots differ, or may: those rows are `undecided`."""
        request = snapshot_query_pb2.DiffSnapshotsRequest(left_id=left, right_id=right)
        response = self._connection.call(request, snapshot_query_pb2.DiffSnapshotsResponse)
        return Answer(map(_convert_values.mismatch, response.mismatches), judge(), response)

    def explain(
        self,
        service: str,
        target: str,
        *,
        failed: bool = False,
        over: Duration | None = None,
        where: str | None = None,
        probe_for: Duration | None = 30,
        capture: str | Iterable[str] = (),
        limit: int | None = None,
        on_progress: Callable[[explain_pb2.ExplainProgress], object] | None = None,
        **scope: Unpack[Scope],
    ) -> Explanation:
        """The values that set the calls that fail, are slow or meet `where` apart from the rest.

        If stored snapshots are too few it probes, for at most `probe_for`. None is never.
        """
        request = explain_pb2.ExplainRequest(
            selection=_scope.selection(service, scope),
            target=target,
            failed=failed,
            over_ns=_scope.nanoseconds("over", over),
            where=where,
            probe_ns=_scope.nanoseconds("probe_for", probe_for or None),
            capture=_scope.texts(capture),
            limit=_scope.count("limit", limit) or 2**32 - 1,
        )
        with self._connection.stream(request, explain_pb2.ExplainResponse) as call:
            for response in call:
                if on_progress and response.HasField("progress"):
                    on_progress(response.progress)
        summary = response.summary
        quality = judge(summary.quality, _explanation_gaps(summary))
        return Explanation(map(_convert_values.finding, summary.findings), quality, summary)
