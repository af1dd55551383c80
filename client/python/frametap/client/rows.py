"""The types of rows. They are plain dicts, with the fields that the commands' `--json` prints."""

from __future__ import annotations

from typing import TypedDict, Union

Value = Union[str, int, float, bool, None]


class Trust(TypedDict):
    estimated: bool
    recorded_share: float
    has_gaps: bool


class Source(TypedDict):
    service: str
    host: str
    pid: int
    labels: dict[str, str]


class Place(TypedDict):
    function: str
    file: str
    line: int


class End(TypedDict):
    end: str | None
    signal: str | None
    exit_code: int | None
    end_detail: str | None


class Process(Source, End):
    state: str
    paused: bool
    python: str
    calls: str
    overhead: float
    recorded_share: float
    dropped: int
    start_unix_ns: int
    last_batch_unix_ns: int


class Intervals(TypedDict, total=False):
    """Only an estimate has these."""

    calls_low: int
    calls_high: int
    total_ns_low: int
    total_ns_high: int
    self_ns_low: int
    self_ns_high: int


class Figures(TypedDict):
    calls: int
    total_ns: int
    self_ns: int


class Statistics(Figures, Intervals):
    errors: int
    awaited_ns: int
    p50_ns: int | None
    p50_lower_bound: bool
    p99_ns: int | None
    p99_lower_bound: bool
    recorded_calls: int


class FunctionBaseline(TypedDict, total=False):
    baseline: Statistics


class Function(Place, Statistics, Trust, FunctionBaseline):
    pass


class Step(Statistics):
    start_unix_ns: int
    end_unix_ns: int
    process_ns: int
    rate: float


class Neighbour(TypedDict):
    function: str | None
    calls: int
    total_ns: int


class FunctionHistory(Place, Statistics, Trust):
    steps: list[Step]
    callers: list[Neighbour]
    callees: list[Neighbour]


class Node(Figures):
    id: int
    parent: int | None
    depth: int
    function: str


class FlameBaseline(TypedDict, total=False):
    baseline: Figures


class FlameNode(Node, Trust, FlameBaseline):
    pass


class TraceNode(Node):
    file: str
    line: int
    errors: int
    awaited_ns: int


class Values(TypedDict):
    """Each is by path. The last two give the reasons."""

    values: dict[str, Value]
    omitted: dict[str, str]
    redacted: dict[str, str]


class AllValues(Values):
    exit_values: dict[str, Value]
    globals: dict[str, Value]
    builtins: dict[str, Value]


class Line(Values):
    line: int
    offset_ns: int
    removed: list[str]


class Frame(Place, Values):
    pass


class Snapshot(Place, Source, AllValues):
    id: str | None
    trigger: str
    probe: str | None
    type: str | None
    outcome: str | None
    start_unix_ns: int
    duration_ns: int | None
    thread: int
    lines: list[Line]
    lines_omitted: int
    trace: list[TraceNode]
    calls_omitted: int
    cut_short: bool
    stack: list[Frame]
    options: str


class Group(TypedDict):
    path: str
    kind: str | None
    value: Value
    count: int
    failed: int
    mean_duration_ns: int
    example: str


class _Sides(TypedDict, total=False):
    """A side that lacks the path is left out."""

    left: Value
    right: Value


class Mismatch(_Sides):
    path: str
    part: str | None
    undecided: bool


class CatchSite(Place):
    count: int


class ErrorGroup(Place, AllValues, Trust):
    type: str
    count: int
    estimated_count: int
    first_unix_ns: int
    last_unix_ns: int
    caught_in: list[CatchSite]
    uncaught: int
    example: str | None
    message: str | None


class LastCall(Place):
    age_ns: int


class Thread(TypedDict):
    thread: int
    faulted: bool
    stack_source: str | None
    stack: list[Frame]
    last_calls: list[LastCall]


class Crash(Source, End):
    python: str
    unix_ns: int
    threads: list[Thread]
    calls_in_flight: list[Snapshot]


class Evidence(TypedDict):
    matching: int
    judged: int
    examples: list[str]


class Share(TypedDict):
    label: str
    chosen: int
    others: int


class Finding(TypedDict):
    path: str
    kind: str | None
    claim: str
    condition: str
    chosen: Evidence
    others: Evidence
    p_value: float
    same_as: list[str]
    same_as_count: int
    distribution: list[Share]


class ProbeStatus(TypedDict):
    state: str
    reason: str
    functions: int
    examined: int
    condition_false: int
    condition_unknown: int
    rate_limited: int
    hits: int
    examined_share: float


class ProbedProcess(Source, ProbeStatus):
    process_state: str | None


class Probe(ProbeStatus):
    """With the counts of its processes added up."""

    id: str
    service: str
    kind: str | None
    target: str
    when: str
    owner: str | None
    total_hits: int
    max_hits: int | None
    start_unix_ns: int | None
    expiry_unix_ns: int | None
    end_unix_ns: int | None
    processes: list[ProbedProcess]


class RecordedProcess(Source):
    recording: str
    state: str | None
    events: int
    bytes: int
    gaps: dict[str, int]


class Span(Source):
    """One stay of a frame on a stack, or a run of `count` short ones."""

    thread: int
    track: int
    kind: str | None
    depth: int
    function: str
    offset_ns: int
    duration_ns: int
    count: int
    marks: list[str]
    snapshot: str | None


class AuditEntry(TypedDict):
    unix_ns: int
    caller: str
    peer: str
    action: str
    service: str
    id: str
    detail: str
    failure: str
