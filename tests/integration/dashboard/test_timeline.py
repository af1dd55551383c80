"""GetTimeline, on recordings of a real interpreter."""

import collections
import json

import pytest
from gateway import CONTROL, QUERY

from harness import eventually

pytestmark = pytest.mark.once

RAISED, RESUMED, SUSPENDED = 1, 2, 4
Span = collections.namedtuple("Span", "name depth start duration count marks")

PROGRAM = """
    import asyncio, threading, time

    def leaf(): pass
    def fails(): raise ValueError
    def nap(): time.sleep(1.2)  # Longer than a batch, so it spans blocks.

    def work():
        for _ in range(3000): leaf()
        try: fails()
        except ValueError: pass
        nap()

    async def inner(): await asyncio.sleep(0.01)
    async def job(): await inner()
    async def main(): await asyncio.gather(job(), job(), job())

    def everything():
        thread = threading.Thread(target=work)
        thread.start()
        asyncio.run(main())
        thread.join()
"""


def spans_of(timeline, track):
    names = [function["name"].removeprefix("__main__.") for function in timeline["functions"]]
    columns = ("functions", "startsNs", "durationsNs", "counts", "marks")
    return [
        Span(names[function], depth, int(start), int(duration), count, marks)
        for depth, row in enumerate(track.get("rows", []))
        for function, start, duration, count, marks in zip(*(row.get(name, []) for name in columns))
    ]


def test_threads_tasks_and_probed_calls(home, gateway):
    console = home.console(PROGRAM, flags=("--calls", "all"))
    home.arm("watch", "__main__.job")
    request = {"service": "app", "durationNs": 100 * 10**9}
    recording = gateway.post(CONTROL + "Record", request, Accept="application/jsonl")

    def ask(**fields):
        with gateway.post(
            QUERY + "GetTimeline", {"selection": {"service": "app"}, **fields}
        ) as response:
            return json.load(response)

    def spans(name=None, **fields):
        timeline = ask(**fields)
        every = [span for track in timeline.get("tracks", []) for span in spans_of(timeline, track)]
        return [span for span in every if name in (None, span.name)]

    eventually(lambda: console.run("fails.__name__; (lambda: 0)()") == "" and spans("<lambda>"))
    console.run("everything()")
    console.process.communicate()
    assert "result" in json.load(recording)

    [nap], [work], [fails], leaves = spans("nap"), spans("work"), spans("fails"), spans("leaf")
    assert (nap.duration >= 1.19e9, nap.marks, nap.depth) == (True, 0, work.depth + 1)
    assert work.start <= leaves[0].start and nap.start + nap.duration <= work.start + work.duration
    assert (len(leaves), fails.marks, "resolutionNs" in ask()) == (3000, RAISED, False)
    assert sorted(span.marks for span in spans("inner")) == [RESUMED] * 3 + [SUSPENDED] * 3

    middle = nap.start + nap.duration // 2
    inside = spans(fromNs=middle, toNs=middle + 1)
    assert nap in inside and work in inside and leaves[0] not in inside

    coarse = spans(maxSpans=300)
    assert len(coarse) <= 303 and nap in coarse and "resolutionNs" in ask(maxSpans=300)
    assert sum(span.count for span in coarse) == len(spans()) == len(spans(byTask=True))

    timeline = ask(byTask=True)
    tracks = collections.defaultdict(list)
    for track in timeline["tracks"]:
        tracks[track["kind"]].append(spans_of(timeline, track))
    by_coroutine = {
        task[0].name: [(span.name, span.depth) for span in task]
        for task in tracks["TRACK_KIND_TASKS"]
    }
    assert (by_coroutine["job"].count(("job", 0)), by_coroutine["job"].count(("inner", 1))) == (
        6,
        6,
    )
    assert ("main", 0) in by_coroutine["main"]
    assert len(tracks["TRACK_KIND_THREAD"]) == 2
    [probed] = tracks["TRACK_KIND_PROBED_CALLS"]
    assert [(span.name, span.duration >= 9e6) for span in probed] == [("job", True)] * 3

    assert "tracks" not in ask(selection={"service": "app", "labels": {"zone": "none"}})
    assert "no recording 7" in ask(recordingId=7)["error"]["message"]
    assert ask(fromNs=5, toNs=5)["error"]["status"] == "INVALID_ARGUMENT"
