"""Rows about calls and their times."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from frametap.client import rows
from frametap.client._convert import parents, place, source, trust, word
from frametap.v1 import profile_query_pb2, timeline_pb2


def _statistics(figures: profile_query_pb2.FunctionStatistics) -> rows.Statistics:
    row: rows.Statistics = {
        "calls": figures.calls,
        "errors": figures.errors,
        "total_ns": figures.total_ns,
        "self_ns": figures.self_ns,
        "awaited_ns": figures.awaited_ns,
        "p50_ns": figures.p50.ns if figures.HasField("p50") else None,
        "p50_lower_bound": figures.p50.lower_bound,
        "p99_ns": figures.p99.ns if figures.HasField("p99") else None,
        "p99_lower_bound": figures.p99.lower_bound,
        "recorded_calls": figures.recorded_calls,
    }
    if figures.HasField("calls_interval"):
        calls, total, own = figures.calls_interval, figures.total_interval, figures.self_interval
        row["calls_low"], row["calls_high"] = calls.low, calls.high
        row["total_ns_low"], row["total_ns_high"] = total.low, total.high
        row["self_ns_low"], row["self_ns_high"] = own.low, own.high
    return row


def functions(response: profile_query_pb2.TopResponse) -> Iterator[rows.Function]:
    trusted = trust(response.quality)
    for figures in response.functions:
        compared: rows.FunctionBaseline = {}
        if figures.HasField("baseline"):
            compared["baseline"] = _statistics(figures.baseline)
        yield {**place(figures.function), **_statistics(figures), **trusted, **compared}


def flame(response: profile_query_pb2.FlameResponse) -> Iterator[rows.FlameNode]:
    trusted, names = trust(response.quality), list(response.function_names)
    tree = zip(response.nodes, parents(node.depth for node in response.nodes))
    for position, (node, parent) in enumerate(tree):
        compared: rows.FlameBaseline = {}
        if response.HasField("baseline"):
            compared["baseline"] = {
                "calls": node.baseline_calls,
                "total_ns": node.baseline_total_ns,
                "self_ns": node.baseline_self_ns,
            }
        yield {
            "id": position,
            "parent": parent,
            "depth": node.depth,
            "function": names[node.function],
            "calls": node.calls,
            "total_ns": node.total_ns,
            "self_ns": node.self_ns,
            **trusted,
            **compared,
        }


def _neighbours(neighbours: Iterable[profile_query_pb2.Neighbour]) -> list[rows.Neighbour]:
    return [
        {"function": each.name or None, "calls": each.calls, "total_ns": each.total_ns}
        for each in neighbours
    ]


def history(response: profile_query_pb2.GetFunctionResponse) -> rows.FunctionHistory:
    return {
        **place(response.statistics.function),
        **_statistics(response.statistics),
        "steps": [
            {
                "start_unix_ns": step.start_unix_ns,
                "end_unix_ns": step.end_unix_ns,
                "process_ns": step.process_ns,
                "rate": step.statistics.calls * 1e9 / (step.end_unix_ns - step.start_unix_ns),
                **_statistics(step.statistics),
            }
            for step in response.steps
        ],
        "callers": _neighbours(response.callers),
        "callees": _neighbours(response.callees),
        **trust(response.quality),
    }


def spans(response: timeline_pb2.GetTimelineResponse) -> Iterator[rows.Span]:
    names = [function.name for function in response.functions]
    marks = {bit: str(word(timeline_pb2.SpanMark, bit)) for bit in timeline_pb2.SpanMark.values()}
    for position, track in enumerate(response.tracks):
        process, kind = source(track.process), word(timeline_pb2.TrackKind, track.kind)
        for depth, row in enumerate(track.rows):
            for index, offset_ns in enumerate(row.starts_ns):
                yield {
                    **process,
                    "thread": track.thread_id,
                    "track": position,
                    "kind": kind,
                    "depth": depth,
                    "function": names[row.functions[index]],
                    "offset_ns": offset_ns,
                    "duration_ns": row.durations_ns[index],
                    "count": row.counts[index],
                    "marks": [mark for bit, mark in marks.items() if row.marks[index] & bit],
                    "snapshot": row.snapshot_ids[index] if row.snapshot_ids else None,
                }
