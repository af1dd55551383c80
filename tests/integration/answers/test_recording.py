"""`record` and `export`, read back with Perfetto's own schema."""

import collections

import pytest

from harness import eventually


@pytest.mark.once
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_recording_has_every_call_of_its_time(home, mode):
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

    source = """
        import time
        def inner(): pass
        def outer():
            for _ in range(2000): inner()
        def serve():
            while True:
                outer()
                time.sleep(0.01)
        import threading
        threading.Thread(target=serve, daemon=True).start()
    """
    home.console(source, flags=["--calls", mode])
    [process] = home.ask("record", "app", "--for", "1.5s")
    assert process["state"] == "finished"
    home.cli("export", "app", "--format", "perfetto", "-o", home.folder / "trace")

    names, stacks, children = {}, collections.defaultdict(list), []
    for packet in Trace.FromString((home.folder / "trace").read_bytes()).packet:
        sequence, event = packet.trusted_packet_sequence_id, packet.track_event
        names.update({(sequence, each.iid): each.name for each in packet.interned_data.event_names})
        stack = stacks[sequence, event.track_uuid]
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            if stack:
                stack[-1][1] += 1
            stack.append([event.name or names[sequence, event.name_iid], 0])
        elif event.type == TrackEvent.TYPE_SLICE_END:
            name, count = stack.pop()
            if name == "__main__.outer":
                assert stack[-1][0] == "__main__.serve"
                children.append(count)
    assert not any(stacks.values())
    assert len(children) > 5
    assert set(children[1:-1]) == {2000}


def test_a_recording_loses_nothing_and_is_small(home):
    source = """
        import threading
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        def serve():
            while True: fib(15)
        threading.Thread(target=serve, daemon=True).start()
    """
    home.console(source, flags=[])
    [process] = home.ask("record", "app", "--for", "0.5s")
    assert process["state"] == "finished"
    assert process["events"] > 100_000
    assert process["bytes"] < 2 * process["events"]
    assert not process["gaps"]
    eventually(lambda: home.top()["fib"]["estimated"])
