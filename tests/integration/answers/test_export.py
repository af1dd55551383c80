"""Other tools' own readers find in each format the totals that `top` gives."""

import collections
import re
import subprocess

import pytest

from harness import FRAMETAP, eventually

pytestmark = pytest.mark.once

SOURCE = """
    import time
    def nap(): time.sleep(0.001)
    def nested(depth):
        return nested(depth - 1) if depth else nap()
    def fail(): raise ValueError
    def odd(): pass
    odd.__code__ = odd.__code__.replace(co_qualname="a;b\\nc")
    def handle():
        nested(3); nap(); odd()
        try: fail()
        except ValueError: pass
"""
NAMES = [f"__main__.{name}" for name in ("handle", "nested", "nap", "fail")]


@pytest.fixture
def top(home):
    console = home.console(SOURCE, flags=["--calls", "all"])
    recording = home.popen(FRAMETAP, "record", "app", "--for", "60s")
    probe = ["export", "app", "-o", home.folder / "probe"]
    eventually(lambda: console.run("pass") == "" and home.cli(*probe, code=None).returncode == 0)
    console.run("for _ in range(30): handle()")
    home.finish(console.process)
    recording.communicate()
    return {row["function"]: row for row in home.ask("top", "app")}


def export(home, kind):
    home.cli("export", "app", "--format", kind, "-o", home.folder / kind)
    return home.folder / kind


def test_folded_and_otlp(home, top):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    own, total = collections.Counter(), collections.Counter()
    for line in export(home, "folded").read_text().splitlines():
        stack, ns = line.rsplit(" ", 1)
        own[stack.split(";")[-1]] += int(ns)
        total.update(dict.fromkeys(stack.split(";"), int(ns)))
    assert sum(own.values()) == sum(row["self_ns"] for row in top.values())
    assert "__main__.a:b\\nc" in own
    for name in NAMES:
        assert (own[name], total[name]) == (top[name]["self_ns"], top[name]["total_ns"])

    [process] = ExportTraceServiceRequest.FromString(
        export(home, "otlp").read_bytes()
    ).resource_spans
    assert process.resource.attributes[0].value.string_value == "app"
    spans = {span.span_id: span for span in process.scope_spans[0].spans}
    assert all(len(s.trace_id) == 16 and len(s.span_id) == 8 for s in spans.values())
    assert all(
        spans[s.parent_span_id].trace_id == s.trace_id for s in spans.values() if s.parent_span_id
    )
    for name in NAMES:
        calls = [span for span in spans.values() if span.name == name]
        outermost = [span for span in calls if spans[span.parent_span_id].name != name]
        ns = sum(span.end_time_unix_nano - span.start_time_unix_nano for span in outermost)
        assert len(calls) == top[name]["calls"]
        assert (
            sum(span.status.code == span.status.STATUS_CODE_ERROR for span in calls)
            == top[name]["errors"]
        )
        assert ns == pytest.approx(top[name]["total_ns"], rel=0.001, abs=1000)

    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

    names, stack, sliced = {}, [], collections.Counter()
    for packet in Trace.FromString(export(home, "perfetto").read_bytes()).packet:
        names.update((each.iid, each.name) for each in packet.interned_data.event_names)
        event = packet.track_event
        if event.type == event.TYPE_SLICE_BEGIN:
            stack.append((names[event.name_iid], packet.timestamp))
        elif event.type == event.TYPE_SLICE_END:
            name, start = stack.pop()
            sliced[name] += (packet.timestamp - start) * all(name != outer for outer, _ in stack)
    for name in NAMES:
        assert sliced[name] == pytest.approx(top[name]["total_ns"], rel=0.001, abs=1000)


@pytest.mark.tools
def test_go_tool_pprof(home, top):
    def table(*flags):
        command = ["go", "tool", "pprof", "-top", "-nodefraction=0", *flags, export(home, "pprof")]
        rows = re.findall(
            r"^ *(\d+)\S* +\S+ +\S+ +(\d+)\S* +\S+ +(\S+)$",
            subprocess.check_output(command, text=True),
            re.M,
        )
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    times, calls = table("-unit=ns"), table("-sample_index=calls")
    for name in NAMES:
        assert times[name] == (top[name]["self_ns"], top[name]["total_ns"])
        assert calls[name][0] == top[name]["calls"]
