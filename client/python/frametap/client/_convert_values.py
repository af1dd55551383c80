"""Rows that hold captured values."""

from __future__ import annotations

import json
from collections.abc import Iterable

from frametap.v1.snapshot_view_pb2 import Frame, SnapshotView, TraceView, ValueList

from frametap.client import rows
from frametap.client._convert import end, parents, place, source, word
from frametap.v1 import (
    crash_pb2,
    crash_query_pb2,
    error_query_pb2,
    explain_pb2,
    snapshot_pb2,
    snapshot_query_pb2,
)


def _collect(name: str, listed: ValueList, row: rows.Values) -> dict[str, rows.Value]:
    """Returns the values by path, and notes in `row` what they lack."""
    if listed.omission:
        row["omitted"][f"({name})"] = listed.omission
    paths, texts = [], []
    for value in listed.values:
        paths.append(value.path)
        texts.append(value.json)
        if value.omission:
            row["omitted"].setdefault(value.path, value.omission)
        if value.redaction:
            row["redacted"].setdefault(value.path, value.redaction)
    return dict(zip(paths, json.loads(f"[{','.join(texts)}]")))


def _locals(listed: ValueList) -> rows.Values:
    row: rows.Values = {"values": {}, "omitted": {}, "redacted": {}}
    row["values"] = _collect("locals", listed, row)
    return row


def _all_values(view: SnapshotView) -> rows.AllValues:
    row = _locals(view.locals)
    row["values"] |= _collect("result", view.result, row) | _collect("request", view.request, row)
    return {
        **row,
        "exit_values": _collect("locals at exit", view.exit_locals, row),
        "globals": _collect("globals", view.globals, row),
        "builtins": _collect("builtins", view.builtins, row),
    }


def _stack(frames: Iterable[Frame]) -> list[rows.Frame]:
    return [{**place(frame.function, frame.line), **_locals(frame.locals)} for frame in frames]


def _trace(trace: TraceView) -> list[rows.TraceNode]:
    tree = zip(trace.rows, parents(row.depth for row in trace.rows))
    return [
        {
            "id": position,
            "parent": parent,
            "depth": row.depth,
            **place(trace.functions[row.function]),
            "calls": row.calls,
            "errors": row.errors,
            "total_ns": row.total_ns,
            "self_ns": row.self_ns,
            "awaited_ns": row.awaited_ns,
        }
        for position, (row, parent) in enumerate(tree)
    ]


def snapshot(view: SnapshotView) -> rows.Snapshot:
    trigger = word(snapshot_pb2.Trigger, view.trigger) or "call"
    return {
        "id": view.id or None,
        **place(view.frame.function, view.frame.line),
        "trigger": trigger,
        "probe": f"{view.probe_id:x}" if view.probe_id else None,
        "type": view.error_type or None,
        "outcome": word(snapshot_pb2.Outcome, view.outcome),
        "start_unix_ns": view.start_unix_ns,
        "duration_ns": view.duration_ns if trigger == "call" else None,
        **source(view.process),
        "thread": view.thread_id,
        **_all_values(view),
        "lines": [
            {
                "line": line.line,
                "offset_ns": line.offset_ns,
                **_locals(line.changes.values),
                "removed": list(line.changes.removed),
            }
            for line in view.lines
        ],
        "lines_omitted": view.lines_omitted,
        "trace": _trace(view.trace),
        "calls_omitted": view.trace.calls_omitted,
        "cut_short": view.trace.cut_short,
        "stack": _stack(view.callers),
        "options": view.options,
    }


def group(path: str, message: snapshot_query_pb2.SnapshotGroup) -> rows.Group:
    return {
        "path": path,
        "kind": word(snapshot_query_pb2.GroupKind, message.kind),
        "value": json.loads(message.value.json or "null"),
        "count": message.count,
        "failed": message.failed,
        "mean_duration_ns": message.mean_duration_ns,
        "example": message.example_id,
    }


def mismatch(message: snapshot_query_pb2.Mismatch) -> rows.Mismatch:
    part = word(snapshot_query_pb2.SnapshotPart, message.part)
    row: rows.Mismatch = {"path": message.path, "part": part, "undecided": message.undecided}
    if message.HasField("left"):
        row["left"] = json.loads(message.left.json)
    if message.HasField("right"):
        row["right"] = json.loads(message.right.json)
    return row


def error_group(message: error_query_pb2.ErrorGroup, trusted: rows.Trust) -> rows.ErrorGroup:
    sites = message.catch_sites
    return {
        "type": message.type,
        **place(message.origin.function, message.origin.line),
        "count": message.count,
        "estimated_count": message.estimated_count,
        "first_unix_ns": message.first_unix_ns,
        "last_unix_ns": message.last_unix_ns,
        "caught_in": [
            {**place(site.frame.function, site.frame.line), "count": site.count}
            for site in sites
            if site.HasField("frame")
        ],
        "uncaught": sum(site.count for site in sites if not site.HasField("frame")),
        "example": message.example.id or None,
        "message": message.message if message.HasField("example") else None,
        **_all_values(message.example),
        **trusted,
    }


def _thread(view: crash_query_pb2.CrashThreadView) -> rows.Thread:
    return {
        "thread": view.thread_id,
        "faulted": view.faulted,
        "stack_source": word(crash_pb2.StackSource, view.stack_source),
        "stack": _stack(view.stack),
        "last_calls": [{**place(call.function), "age_ns": call.age_ns} for call in view.last_calls],
    }


def crash(view: crash_query_pb2.CrashView) -> rows.Crash:
    return {
        **source(view.process),
        "python": view.process.python,
        "unix_ns": view.unix_ns,
        **end(view.end),
        "threads": [_thread(thread) for thread in view.threads],
        "calls_in_flight": [snapshot(call) for call in view.calls_in_flight],
    }


def _evidence(message: explain_pb2.Evidence) -> rows.Evidence:
    examples = list(message.example_ids)
    return {"matching": message.matching, "judged": message.judged, "examples": examples}


def finding(message: explain_pb2.Finding) -> rows.Finding:
    return {
        "path": message.path,
        "kind": word(explain_pb2.FindingKind, message.kind),
        "claim": message.claim,
        "condition": message.condition,
        "chosen": _evidence(message.chosen),
        "others": _evidence(message.others),
        "p_value": message.p_value,
        "same_as": list(message.same_as),
        "same_as_count": message.same_as_count,
        "distribution": [
            {"label": row.label, "chosen": row.chosen, "others": row.others}
            for row in message.distribution
        ],
    }
