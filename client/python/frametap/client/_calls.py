"""The client's queries about processes, and their calls and times."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from frametap.client import _convert, _convert_calls, _scope, rows
from frametap.client._answers import Answer, Quality, counted, gap_text, gaps_of, judge
from frametap.client._connection import Connection
from frametap.client._files import Destination, save
from frametap.client._scope import Duration, Scope
from frametap.v1 import control_pb2, export_pb2, process_query_pb2, profile_query_pb2, timeline_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

_UNFINISHED = "processes whose last events have not come"


def _compared(
    response: profile_query_pb2.TopResponse | profile_query_pb2.FlameResponse,
    truncated: bool,
    asked: bool,
) -> Quality:
    """The quality of an answer that may have a baseline, whose estimates are the answer's too."""
    other = response.baseline.quality
    gaps = [f"in the baseline, {gap}" for gap in gaps_of(other)]
    quality = judge(response.quality, gaps, truncated=truncated, asked=asked)
    if not other.estimated:
        return quality
    return Quality(True, min(quality.recorded_share, other.recorded_share), quality.gaps, truncated)


class CallQueries:
    _connection: Connection

    def ps(self, service: str | None = None, **scope: Unpack[Scope]) -> Answer[rows.Process]:
        """The processes that lived during the range."""
        request = process_query_pb2.ListProcessesRequest(selection=_scope.selection(service, scope))
        response = self._connection.call(request, process_query_pb2.ListProcessesResponse)
        quality = judge(truncated=response.process_count > len(response.processes))
        return Answer(map(_convert.process, response.processes), quality, response)

    def top(
        self,
        service: str,
        *,
        sort: Literal["total", "self", "calls", "errors", "awaited", "p50", "p99"] | None = None,
        limit: int | None = None,
        baseline: Scope | None = None,
        own: bool = False,
        app: str | Iterable[str] = (),
        **scope: Unpack[Scope],
    ) -> Answer[rows.Function]:
        """Calls, errors and times by function. With a baseline, ranked by their change.

        `own` leaves out libraries, but for the packages in `app`.
        """
        request = profile_query_pb2.TopRequest(
            selection=_scope.selection(service, scope),
            order=_scope.choice("sort", sort, profile_query_pb2.TopOrder) if sort else None,
            limit=_scope.count("limit", limit),
            baseline=_scope.baseline(service, scope, baseline),
            application_only=own,
            application_packages=_scope.texts(app),
        )
        response = self._connection.call(request, profile_query_pb2.TopResponse)
        shown = len(response.functions)
        quality = _compared(response, response.function_count > shown, limit == shown)
        return Answer(_convert_calls.functions(response), quality, response)

    def flame(
        self,
        service: str,
        *,
        limit: int | None = None,
        baseline: Scope | None = None,
        own: bool = False,
        app: str | Iterable[str] = (),
        **scope: Unpack[Scope],
    ) -> Answer[rows.FlameNode]:
        """The call tree, depth first. Paths past the limit are added up in `(other)` nodes.

        `own` gives the time of libraries, but for the packages in `app`, to their callers.
        """
        request = profile_query_pb2.FlameRequest(
            selection=_scope.selection(service, scope),
            max_nodes=_scope.count("limit", limit),
            baseline=_scope.baseline(service, scope, baseline),
            application_only=own,
            application_packages=_scope.texts(app),
        )
        response = self._connection.call(request, profile_query_pb2.FlameResponse)
        nodes = list(_convert_calls.flame(response))
        truncated = any(node["function"] == "(other)" for node in nodes)
        return Answer(nodes, _compared(response, truncated, bool(limit)), response)

    def function(
        self, service: str, name: str, *, steps: int | None = None, **scope: Unpack[Scope]
    ) -> rows.FunctionHistory:
        """One function over at most so many steps of time, with its callers and callees."""
        request = profile_query_pb2.GetFunctionRequest(
            selection=_scope.selection(service, scope),
            name=name,
            max_steps=_scope.count("steps", steps),
        )
        response = self._connection.call(request, profile_query_pb2.GetFunctionResponse)
        judge(response.quality)
        return _convert_calls.history(response)

    def record(
        self, service: str, duration: Duration = 5, *, labels: Mapping[str, str] | None = None
    ) -> Answer[rows.RecordedProcess]:
        """Records every event for a while, for `timeline` and `export`. Returns at its end."""
        duration_ns = _scope.nanoseconds("duration", duration)
        request = control_pb2.RecordRequest(service=service, labels=labels, duration_ns=duration_ns)
        response = self._connection.call(request, control_pb2.RecordResponse, duration_ns / 1e9)
        processes = response.recording.processes
        late = sum(each.state == control_pb2.RECORDING_STATE_TIMED_OUT for each in processes)
        gaps = [gap_text(gap) for each in processes for gap in each.gaps]
        found = [_convert.recorded_process(response.recording.id, each) for each in processes]
        return Answer(found, judge(gaps=gaps + counted(_UNFINISHED, late)), response)

    def timeline(
        self,
        service: str,
        recording: str | None = None,
        *,
        start: Duration | None = None,
        end: Duration | None = None,
        by_task: bool = False,
        limit: int | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Answer[rows.Span]:
        """The calls of a recording, by default the latest, from `start` to `end` after it began.

        Short neighbours are merged to stay within the limit, which is 65,536 by default.
        """
        request = timeline_pb2.GetTimelineRequest(
            selection=_scope.selection(service, {"labels": labels}),
            recording_id=_scope.identifier(recording),
            from_ns=_scope.nanoseconds("start", start or None),
            to_ns=_scope.nanoseconds("end", end),
            by_task=by_task,
            max_spans=_scope.count("limit", limit),
        )
        response = self._connection.call(request, timeline_pb2.GetTimelineResponse)
        gaps = counted(_UNFINISHED, response.unfinished_processes)
        gaps += counted("spans too deep, or on too many tracks", response.spans_omitted)
        gaps += ["earlier probed calls are left out"] * response.more_probed_calls
        merged = response.resolution_ns > 0
        quality = judge(response.quality, gaps, truncated=merged, asked=bool(limit))
        return Answer(_convert_calls.spans(response), quality, response)

    def export(
        self,
        service: str,
        file: Destination,
        *,
        format: Literal["perfetto", "otlp", "pprof", "folded"] = "perfetto",
        recording: str | None = None,
        **scope: Unpack[Scope],
    ) -> Quality:
        """Writes a recording, or for pprof and folded the call tree, to a path or a binary file."""
        request = export_pb2.ExportRequest(
            selection=_scope.selection(service, scope),
            format=_scope.choice("format", format, export_pb2.ExportFormat),
            recording_id=_scope.identifier(recording),
        )
        summary = save(self._connection.stream(request, export_pb2.ExportResponse), file)
        return judge(summary.quality, counted(_UNFINISHED, summary.unfinished_processes))
