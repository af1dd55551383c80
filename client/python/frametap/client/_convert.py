"""Rows about processes, probes and the audit log, and the parts that other rows share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from frametap.client import rows
from frametap.v1 import (
    admin_pb2,
    control_pb2,
    function_pb2,
    probe_pb2,
    process_pb2,
    process_query_pb2,
    selection_pb2,
)


def word(enum: Any, value: int) -> str | None:
    """`silent` for PROCESS_STATE_SILENT, and None for PROCESS_STATE_UNSPECIFIED."""
    if value not in enum.values():
        return "unknown"
    name: str = enum.Name(value).removeprefix(enum.Name(0).removesuffix("UNSPECIFIED"))
    return name.lower() if value else None


def parents(depths: Iterable[int]) -> Iterator[int | None]:
    """The position of each node's parent, in a tree that is listed depth first."""
    path: list[int] = []
    for position, depth in enumerate(depths):
        del path[depth:]
        yield path[-1] if path else None
        path.append(position)


def trust(quality: selection_pb2.Quality) -> rows.Trust:
    is_cut = quality.expired_before_unix_ns or quality.rounded_to_ns
    return {
        "estimated": quality.estimated,
        "recorded_share": quality.recorded_share,
        "has_gaps": bool(quality.gaps or quality.silent_processes or is_cut),
    }


def source(process: process_pb2.Process) -> rows.Source:
    labels = dict(sorted(process.labels.items()))
    return {"service": process.service, "host": process.host, "pid": process.pid, "labels": labels}


def place(function: function_pb2.Function, line: int | None = None) -> rows.Place:
    line = function.first_line if line is None else line
    return {"function": function.name, "file": function.file, "line": line}


def end(message: process_pb2.ProcessEnd) -> rows.End:
    return {
        "end": word(process_pb2.EndCause, message.cause),
        "signal": message.signal_name or None,
        "exit_code": message.exit_code if message.HasField("exit_code") else None,
        "end_detail": message.detail or None,
    }


def process(info: process_query_pb2.ProcessInfo) -> rows.Process:
    state = word(selection_pb2.ProcessState, info.state) or "unknown"
    return {
        **source(info.process),
        "state": "paused" if state == "running" and info.status.paused else state,
        "paused": info.status.paused,
        "python": info.process.python,
        "calls": info.process.calls,
        "overhead": info.status.overhead,
        "recorded_share": info.status.recorded_share,
        "dropped": info.status.dropped,
        "start_unix_ns": info.process.start_unix_ns,
        "last_batch_unix_ns": info.last_batch_unix_ns,
        **end(info.status.end),
    }


def _probe_status(
    info: control_pb2.ProbeInfo, status: probe_pb2.ProbeStatus, reason: str
) -> rows.ProbeStatus:
    state = word(probe_pb2.ProbeState, status.state)
    ending = None if state == "refused" else word(control_pb2.ProbeEnd, info.end)
    return {
        "state": ending or state or "pending",
        "reason": reason,
        "functions": status.functions,
        "examined": status.examined,
        "condition_false": status.condition_false,
        "condition_unknown": status.condition_unknown,
        "rate_limited": status.rate_limited,
        "hits": status.hits,
        "examined_share": status.examined_share if state else 1.0,
    }


def probe(info: control_pb2.ProbeInfo) -> rows.Probe:
    return {
        "id": f"{info.probe.id:x}",
        "service": info.service,
        "kind": word(probe_pb2.ProbeKind, info.probe.kind),
        "target": info.probe.target,
        "when": info.probe.when,
        "owner": word(control_pb2.ProbeOwner, info.owner),
        **_probe_status(info, info.total, info.reason),
        "total_hits": info.hits,
        "max_hits": info.max_hits or None,
        "start_unix_ns": info.start_unix_ns or None,
        "expiry_unix_ns": info.expiry_unix_ns or None,
        "end_unix_ns": info.end_unix_ns or None,
        "processes": [
            {
                **source(each.process),
                "process_state": word(selection_pb2.ProcessState, each.process_state),
                **_probe_status(info, each.status, each.reason),
            }
            for each in info.processes
        ],
    }


def recorded_process(recording: int, each: control_pb2.RecordedProcess) -> rows.RecordedProcess:
    return {
        "recording": f"{recording:x}",
        **source(each.process),
        "state": word(control_pb2.RecordingState, each.state),
        "events": each.events,
        "bytes": each.bytes,
        "gaps": {str(word(process_pb2.GapReason, gap.reason)): gap.count for gap in each.gaps},
    }


def audit_entry(entry: admin_pb2.AuditEntry) -> rows.AuditEntry:
    return {
        "unix_ns": entry.unix_ns,
        "caller": entry.caller,
        "peer": entry.peer,
        "action": entry.action,
        "service": entry.service,
        "id": f"{entry.id:x}" if entry.id else "",
        "detail": entry.detail,
        "failure": entry.failure,
    }
