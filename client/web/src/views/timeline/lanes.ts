// A timeline's tracks, laid out from top to bottom, with times as plain numbers.
import { TrackKind, type GetTimelineResponse, type SpanRow, type Track } from "#proto/timeline";
import { processText } from "#src/text/format.ts";

export const LANE_HEIGHT = 18;

/** A track's title, or one of its rows. */
export interface Lane {
  title?: string;
  row?: SpanRow;
  starts: Float64Array;
  ends: Float64Array;
}

export interface Span {
  lane: Lane;
  index: number;
}

function titleOf(track: Track, { functions }: GetTimelineResponse) {
  const thread = `${processText(track.process)} · thread ${track.threadId}`;
  if (track.kind === TrackKind.TASKS)
    return `${thread} · tasks of ${functions[track.coroutine]?.name}`;
  return track.kind === TrackKind.PROBED_CALLS ? `${thread} · probed calls` : thread;
}

function laneOf(row: SpanRow): Lane {
  const starts = Float64Array.from(row.startsNs, Number);
  return {
    row,
    starts,
    ends: starts.map((start, index) => start + Number(row.durationsNs[index])),
  };
}

const threadOf = ({ process, threadId }: Track) => `${process?.agentId}/${threadId}`;

/** Puts first the threads that are busiest in `whole`, so that zooming moves no track. */
export function busiestFirst(timeline: GetTimelineResponse, whole: GetTimelineResponse) {
  const spans = new Map<string, number>();
  for (const track of whole.tracks) {
    const before = spans.get(threadOf(track)) ?? 0;
    spans.set(
      threadOf(track),
      track.rows.reduce((sum, row) => sum + row.startsNs.length, before),
    );
  }
  const spansOf = (track: Track) => spans.get(threadOf(track)) ?? 0;
  return { ...timeline, tracks: [...timeline.tracks].sort((a, b) => spansOf(b) - spansOf(a)) };
}

export function lanesOf(timeline: GetTimelineResponse): Lane[] {
  const none = new Float64Array();
  return timeline.tracks.flatMap((track) => [
    { title: titleOf(track, timeline), starts: none, ends: none },
    ...track.rows.map(laneOf),
  ]);
}

/** The position of the first span, from `low` on, that ends after `ns`. */
export function firstEndingAfter({ ends }: Lane, ns: number, low = 0) {
  let high = ends.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ends[middle]! > ns) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function spanAt(lane: Lane | undefined, ns: number, slackNs: number): Span | undefined {
  if (!lane) return undefined;
  for (const slack of [0, slackNs]) {
    const index = firstEndingAfter(lane, ns - slack);
    if (lane.starts[index]! <= ns + slack) return { lane, index };
  }
}
