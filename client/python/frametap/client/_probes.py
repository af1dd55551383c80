"""The client's probes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypedDict

from frametap.client import _convert, _scope, rows
from frametap.client._answers import Answer, counted, judge
from frametap.client._connection import Connection
from frametap.client._scope import Duration
from frametap.client._streams import Hits
from frametap.v1 import control_pb2, probe_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Terms(TypedDict, total=False):
    """What `watch` and `trace` have in common. Each is as the command's flag of that name."""

    when: str | None
    capture: str | Iterable[str]
    hits: int | None
    ttl: Duration | None
    rate: int | None
    labels: Mapping[str, str] | None
    background: bool


class Probes:
    _connection: Connection

    def watch(
        self, service: str, target: str, *, lines: bool = False, **terms: Unpack[Terms]
    ) -> Hits:
        """Arms a probe, and returns its snapshots as they come.

        Closing them ends the probe, unless it is in the `background`. There it ends after 100
        hits or 10 minutes by default.
        """
        probe = probe_pb2.Probe(kind=probe_pb2.PROBE_KIND_WATCH, target=target, lines=lines)
        return self._arm(service, probe, None, terms)

    def trace(
        self,
        service: str,
        target: str,
        *,
        over: Duration | None = None,
        c_calls: bool = False,
        **terms: Unpack[Terms],
    ) -> Hits:
        """As `watch`, with the timed call tree under each call in its `trace`."""
        probe = probe_pb2.Probe(kind=probe_pb2.PROBE_KIND_TRACE, target=target, c_calls=c_calls)
        return self._arm(service, probe, over, terms)

    def follow(self, probe: str) -> Hits:
        """The hits of a probe that is there already, from its first."""
        info = control_pb2.ProbeInfo(probe=probe_pb2.Probe(id=_scope.identifier(probe)))
        return Hits(self._connection, info, owned=False)

    def probes(self, service: str | None = None) -> Answer[rows.Probe]:
        """The live probes, and those that ended within the last hour."""
        request = control_pb2.ListProbesRequest(service=service)
        response = self._connection.call(request, control_pb2.ListProbesResponse)
        quality = judge(truncated=response.probe_count > len(response.probes))
        return Answer(map(_convert.probe, response.probes), quality, response)

    def remove_probe(self, probe: str) -> rows.Probe:
        """Ends a probe. Its snapshots stay."""
        request = control_pb2.RemoveProbeRequest(probe_id=_scope.identifier(probe))
        return _convert.probe(self._connection.call(request, control_pb2.RemoveProbeResponse).probe)

    def pause(self, service: str) -> int:
        """Turns off every hook of a service. Returns how many processes have confirmed it."""
        return self._set_paused(service, paused=True)

    def resume(self, service: str) -> int:
        """Turns them on again. Returns how many processes have confirmed it."""
        return self._set_paused(service, paused=False)

    def _set_paused(self, service: str, paused: bool) -> int:
        request = control_pb2.SetPausedRequest(service=service, paused=paused)
        response = self._connection.call(request, control_pb2.SetPausedResponse)
        judge(gaps=counted("processes yet to confirm", response.processes - response.confirmed))
        return response.confirmed

    def _arm(
        self, service: str, probe: probe_pb2.Probe, over: Duration | None, terms: Terms
    ) -> Hits:
        _scope.check_keywords(terms, Terms)
        probe.when = terms.get("when") or ""
        probe.capture.extend(_scope.texts(terms.get("capture", ())))
        probe.rate = _scope.count("rate", terms.get("rate"))
        request = control_pb2.AddProbeRequest(
            service=service,
            labels=terms.get("labels"),
            probe=probe,
            over_ns=_scope.nanoseconds("over", over),
            foreground=not terms.get("background"),
            ttl_ns=_scope.nanoseconds("ttl", terms.get("ttl")),
            max_hits=_scope.count("hits", terms["hits"]) if "hits" in terms else None,
        )
        info = self._connection.call(request, control_pb2.AddProbeResponse).probe
        return Hits(self._connection, info, owned=request.foreground)
