"""Snapshots as they come."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from frametap.client import _convert, _convert_values
from frametap.client._answers import Quality, counted, judge
from frametap.client._connection import Call, Connection
from frametap.client._errors import Error, Unavailable
from frametap.client.rows import Probe, Snapshot
from frametap.v1 import control_pb2, snapshot_query_pb2

Self = TypeVar("Self", bound="_Stream")

_RETRY_SECONDS = 0.2


class _Stream(Iterator[Snapshot]):
    def __init__(self, call: Call[Any]) -> None:
        self.quality: Quality | None = None
        """None until the stream has been read to its end."""
        self._closed = False
        self._read(call)

    def _read(self, call: Call[Any]) -> None:
        self._call = call
        self._responses = iter(call)

    def _take(self) -> Snapshot | None:
        """Reads one message. The last one sets `quality`."""
        raise NotImplementedError

    def __next__(self) -> Snapshot:
        while not self._closed and self.quality is None:
            try:
                if snapshot := self._take():
                    return snapshot
            except StopIteration:
                raise Error("the stream has failed, so the rest cannot be read") from None
            except Unavailable:
                if not self._closed:
                    raise
        raise StopIteration

    def close(self) -> None:
        """Cancels the rest. Another thread may call it, to end a reader's loop."""
        self._closed = True
        self._call.cancel()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Snapshots(_Stream):
    """Stored snapshots, latest first."""

    def _take(self) -> Snapshot | None:
        response: snapshot_query_pb2.ListSnapshotsResponse = next(self._responses)
        if response.HasField("snapshot"):
            return _convert_values.snapshot(response.snapshot)
        if response.HasField("summary"):
            self.quality = judge_snapshots(response.summary)
        return None


def judge_snapshots(
    summary: snapshot_query_pb2.SnapshotsSummary, others: Iterable[str] = ()
) -> Quality:
    gaps = counted("snapshots that the condition could not be judged for", summary.unjudged)
    hints = [summary.hint] if summary.hint else []
    return judge(summary.quality, [*gaps, *hints, *others], truncated=summary.more, asked=True)


class Hits(_Stream):
    """A probe's snapshots, until it ends. A collector's restart loses and repeats none."""

    def __init__(self, connection: Connection, info: control_pb2.ProbeInfo, owned: bool) -> None:
        self._connection = connection
        self._info = info
        self._owned = owned
        self._request = control_pb2.FollowProbeRequest(probe_id=info.probe.id)
        super().__init__(self._follow())

    @property
    def probe(self) -> Probe:
        """As of the last message read."""
        return _convert.probe(self._info)

    def close(self) -> None:
        """Stops reading, and ends the probe if `watch` or `trace` made it for this stream."""
        is_live = not self._closed and self.quality is None
        self._closed = True
        if is_live and self._owned:
            # Cancelling alone would end it as abandoned. If this fails, it lapses in 15 s.
            with contextlib.suppress(Error):
                request = control_pb2.RemoveProbeRequest(probe_id=self._request.probe_id)
                self._info = self._connection.call(request, control_pb2.RemoveProbeResponse).probe
        super().close()

    def _follow(self) -> Call[control_pb2.FollowProbeResponse]:
        return self._connection.stream(self._request, control_pb2.FollowProbeResponse)

    def _receive(self) -> control_pb2.FollowProbeResponse:
        deadline = None
        while True:
            try:
                if deadline:
                    self._read(self._follow())
                response: control_pb2.FollowProbeResponse = next(self._responses)
                return response
            except Unavailable:
                deadline = deadline or time.monotonic() + self._connection.timeout
                if self._closed or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)

    def _take(self) -> Snapshot | None:
        response = self._receive()
        if response.HasField("hit"):
            self._request.skip += 1
            return _convert_values.snapshot(response.hit)
        if response.HasField("progress"):
            self._info = response.progress
        elif response.HasField("summary"):
            self._info = response.summary.probe
            self.quality = judge(response.summary.quality, self._gaps())
        return None

    def _gaps(self) -> list[str]:
        total = self._info.total
        gaps = counted("calls that the condition could not be judged for", total.condition_unknown)
        gaps += counted("calls over the probe's rate", total.rate_limited)
        if total.examined and total.examined_share < 1:
            gaps.append(f"{total.examined_share:.1%} of calls were examined, to keep to the budget")
        if self._info.end == control_pb2.PROBE_END_ABANDONED:
            gaps.append("the collector lost touch with the probe's reader, and ended it")
        return gaps
