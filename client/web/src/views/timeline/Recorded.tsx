import { useDebouncedValue } from "@mantine/hooks";
import { useEffect, useMemo, useState } from "react";

import { QueryService } from "#proto/query";
import { TrackKind, type GetTimelineResponse } from "#proto/timeline";
import { go, here, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Failure, Note } from "#src/components/states.tsx";
import { counted, durationText } from "#src/text/format.ts";

import { busiestFirst } from "./lanes.ts";
import { TimelineCanvas, type Stretch } from "./TimelineCanvas.tsx";

function stretchOf(text: string, end: number): Stretch {
  const [from = NaN, to = NaN] = text.split("-").map(Number);
  return from >= 0 && from < to && to <= end ? [from, to] : [0, end];
}

export function TimelineNotes({
  timeline,
  byTask,
}: {
  timeline: GetTimelineResponse;
  byTask: boolean;
}) {
  const { unfinishedProcesses, spansOmitted, moreProbedCalls, tracks } = timeline;
  return (
    <>
      <QualityNotes quality={timeline.quality} />
      {unfinishedProcesses > 0 && (
        <Note>
          The last events of {counted(unfinishedProcesses, "process", "processes")} have not come.
        </Note>
      )}
      {spansOmitted > 0 && (
        <Note>
          {counted(spansOmitted, "call")} lie too deep, or on too many tracks, to be shown.
        </Note>
      )}
      {moreProbedCalls && <Note>Only the latest probed calls are shown.</Note>}
      {byTask && (
        <Note tone="plain">
          {tracks.some(({ kind }) => kind === TrackKind.TASKS)
            ? "Events carry no task id, so all tasks that run one coroutine function share a track. " +
              "To see single calls from start to end, awaits included, probe it while you record."
            : "No coroutine ran during this recording, so there are no tasks."}
        </Note>
      )}
    </>
  );
}

/** Shows `whole`, and asks for more detail of the stretch in view if spans were merged in it. */
export function Recorded({ whole, byTask }: { whole: GetTimelineResponse; byTask: boolean }) {
  const scope = useScope();
  const end = Number(whole.endNs);
  const [stretch, setStretch] = useState(stretchOf(useParameter("zoom"), end));
  const [[from, to]] = useDebouncedValue(stretch, 200);
  const isZoomed = to - from < end * 0.999;
  useEffect(() => {
    go(here({ zoom: isZoomed ? `${Math.floor(from)}-${Math.floor(to)}` : "" }), { replace: true });
  }, [from, to, isZoomed]);

  const margin = (to - from) / 2;
  const asked: Stretch = [Math.max(0, Math.floor(from - margin)), Math.ceil(to + margin)];
  const detail = useAnswer(
    QueryService.method.getTimeline,
    (now) => ({
      selection: scope.selection(now),
      recordingId: whole.recording?.id,
      fromNs: BigInt(asked[0]),
      toNs: BigInt(asked[1]),
      byTask,
    }),
    { enabled: whole.resolutionNs > 0 && to - from < end / 4 },
  );
  // It stays while the next is on its way, for as long as it covers the view.
  const [kept, setKept] = useState<{ timeline: GetTimelineResponse; over: Stretch }>();
  if (detail.data && detail.data !== kept?.timeline)
    setKept({ timeline: detail.data, over: asked });
  const shown =
    kept && kept.over[0] <= stretch[0] && stretch[1] <= kept.over[1] ? kept.timeline : whole;
  const ordered = useMemo(() => busiestFirst(shown, whole), [shown, whole]);

  return (
    <>
      <Failure error={detail.error} />
      <div className="legend dim">
        <span>{counted(whole.events, "event")}</span>
        <span>
          {durationText(stretch[1] - stretch[0])} of {durationText(end)} in view
        </span>
        <span>
          {shown.resolutionNs > 0
            ? `Neighbours shorter than ${durationText(shown.resolutionNs)} are merged until you zoom in`
            : "No call is merged with another"}
        </span>
      </div>
      <TimelineCanvas timeline={ordered} stretch={stretch} move={setStretch} />
    </>
  );
}
