import { Button, SegmentedControl, Select } from "@mantine/core";
import { useState } from "react";

import { ControlService } from "#proto/control";
import { QueryService } from "#proto/query";
import { go, here, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer, useCommand } from "#src/api/answers.ts";
import { Page } from "#src/components/layout.tsx";
import { Answer, Empty, Failure, Prose } from "#src/components/states.tsx";
import { commandText, durationText, idText, timeText } from "#src/text/format.ts";
import { parseDuration, parseId } from "#src/text/parse.ts";

import { Recorded, TimelineNotes } from "./Recorded.tsx";

const GROUPINGS = [
  { value: "thread", label: "By thread" },
  { value: "task", label: "By task" },
];

export function Timeline() {
  const scope = useScope();
  const recordingId = parseId(useParameter("recording"));
  const byTask = useParameter("by") === "task";
  const answer = useAnswer(QueryService.method.getTimeline, (now) => ({
    selection: scope.selection(now),
    recordingId,
    byTask,
  }));
  const [length, setLength] = useState("1s");
  const record = useCommand(ControlService.method.record);
  const start = () => {
    const { service, labels } = scope.selection(Date.now());
    record.mutate(
      { service, labels, durationNs: BigInt(parseDuration(length) ?? 0) },
      {
        onSuccess: ({ recording }) =>
          go(here({ recording: idText(recording?.id ?? 0n), zoom: "" })),
      },
    );
  };
  const command = commandText("frametap", "record", scope.service, "--for", length);
  const shownId = idText(answer.data?.recording?.id ?? 0n);

  return (
    <Page
      title="Timeline"
      detail="Every call during a recording"
      actions={
        <>
          {answer.data && (
            <>
              <SegmentedControl
                aria-label="Tracks"
                data={GROUPINGS}
                value={byTask ? "task" : "thread"}
                onChange={(by) => go(here({ by }))}
              />
              <Select
                aria-label="Recording"
                w={210}
                allowDeselect={false}
                withScrollArea={false}
                data={answer.data.recordings.map(({ id, startUnixNs, durationNs }) => ({
                  value: idText(id),
                  label: `${timeText(startUnixNs)}, for ${durationText(durationNs)}`,
                }))}
                value={shownId}
                onChange={(id) => go(here({ recording: id ?? "", zoom: "" }))}
              />
            </>
          )}
          <Select
            aria-label="Length of a new recording"
            w={84}
            allowDeselect={false}
            withScrollArea={false}
            data={["200ms", "1s", "5s", "30s"]}
            value={length}
            onChange={(value) => setLength(value ?? length)}
          />
          <Button loading={record.isPending} onClick={start}>
            Record
          </Button>
        </>
      }
    >
      <Failure error={record.error} />
      <Answer
        of={answer}
        missing={(message) => (
          <Empty title="No recording" command={command}>
            {recordingId ? (
              <Prose text={message} />
            ) : (
              "Press Record while the service is making calls, or run:"
            )}
          </Empty>
        )}
      >
        {(timeline) => (
          <>
            <TimelineNotes timeline={timeline} byTask={byTask} />
            {timeline.tracks.length > 0 ? (
              <Recorded
                key={`${shownId} ${byTask} ${scope.labels.join()}`}
                whole={timeline}
                byTask={byTask}
              />
            ) : (
              <Empty title="No call was made during this recording" command={command}>
                Record again while the service is busy.
              </Empty>
            )}
          </>
        )}
      </Answer>
    </Page>
  );
}
