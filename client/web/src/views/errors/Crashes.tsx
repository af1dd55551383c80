import { StackSource } from "#proto/crash";
import type { CrashThreadView, CrashView } from "#proto/crash_query";
import { QueryService } from "#proto/query";
import { here, useParameter } from "#src/address/address.ts";
import { useScope } from "#src/address/scope.ts";
import { useAnswer } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Page, Panel, Tag } from "#src/components/layout.tsx";
import { FunctionLink, Link } from "#src/components/Link.tsx";
import { QualityNotes } from "#src/components/QualityNotes.tsx";
import { Answer, Empty, Note, Prose } from "#src/components/states.tsx";
import { endText, isCrash } from "#src/text/endings.ts";
import {
  commandText,
  countText,
  durationText,
  idText,
  processText,
  timeText,
} from "#src/text/format.ts";
import { FrameText, Stack } from "#src/values/Stack.tsx";
import { ValueTree } from "#src/values/ValueTree.tsx";

const keyOf = ({ process }: CrashView) => idText(process?.agentId ?? 0n);

const SOURCES: Record<StackSource, string> = {
  [StackSource.UNSPECIFIED]: "Its stack is not known",
  [StackSource.HANDLER]: "Its stack when the signal came",
  [StackSource.RECORDING]: "Its stack as last recorded, without values",
};

function Thread({ thread }: { thread: CrashThreadView }) {
  return (
    <div className="columns">
      <Panel
        title={`Thread ${thread.threadId}`}
        detail={SOURCES[thread.stackSource]}
        actions={thread.faulted && <Tag tone="bad">faulted</Tag>}
      >
        {thread.stack.length > 0 && <Stack frames={thread.stack} open />}
      </Panel>
      {thread.lastCalls.length > 0 && (
        <Panel title="Last recorded calls" detail="No stack: recording may have been off since">
          <div className="scrolls">
            <DataTable
              label="Last recorded calls"
              rows={thread.lastCalls}
              columns={[
                {
                  title: "Function",
                  kind: "wide",
                  cell: (call) => <FunctionLink name={call.function?.name} />,
                },
                {
                  title: "Before the end",
                  kind: "number",
                  cell: (call) => durationText(call.ageNs),
                },
              ]}
            />
          </div>
        </Panel>
      )}
    </div>
  );
}

function Crash({ crash: { end, threads, callsInFlight } }: { crash: CrashView }) {
  return (
    <>
      {end?.detail && (
        <Note tone="plain">
          <b>{endText(end)}:</b> <Prose text={end.detail} />
        </Note>
      )}
      {threads.length + callsInFlight.length === 0 && (
        <Empty title="It left no stack and no calls" />
      )}
      {threads.map((thread, index) => (
        <Thread key={index} thread={thread} />
      ))}
      {callsInFlight.map(({ frame, locals }, index) => (
        <Panel key={index} title="A probed call in flight" detail={<FrameText frame={frame} />}>
          <ValueTree list={locals} />
        </Panel>
      ))}
    </>
  );
}

function CrashList({ crashes }: { crashes: CrashView[] }) {
  const key = useParameter("crash");
  const chosen = crashes.find((crash) => keyOf(crash) === key) ?? crashes[0];
  return (
    <>
      <div className="panel scrolls">
        <DataTable
          label="Crashes"
          rows={crashes}
          isCurrent={(crash) => crash === chosen}
          columns={[
            {
              title: "Time",
              cell: (crash) => (
                <Link href={here({ crash: keyOf(crash) })}>{timeText(crash.unixNs)}</Link>
              ),
            },
            {
              title: "Cause",
              cell: ({ end }) => <Tag tone={isCrash(end) ? "bad" : "warn"}>{endText(end)}</Tag>,
            },
            { title: "Process", cell: ({ process }) => processText(process) },
            {
              title: "In",
              kind: "wide",
              cell: ({ threads }) =>
                threads[0]?.stack[0] && <FrameText frame={threads[0].stack[0]} />,
            },
          ]}
        />
      </div>
      {chosen && <Crash key={keyOf(chosen)} crash={chosen} />}
    </>
  );
}

export function Crashes() {
  const scope = useScope();
  const answer = useAnswer(
    QueryService.method.listCrashes,
    (now) => ({ selection: scope.selection(now), limit: 100 }),
    { every: (data) => !data?.crashCount && scope.every },
  );
  return (
    <Page title="Crashes" detail="Processes that died, with what they left behind">
      <Answer of={answer}>
        {({ crashes, crashCount, quality }) => (
          <>
            <QualityNotes quality={quality} />
            {crashCount > crashes.length && (
              <Note>
                These are the latest {crashes.length} of {countText(crashCount)}. Choose an earlier
                range for the others.
              </Note>
            )}
            {crashes.length > 0 ? (
              <CrashList crashes={crashes} />
            ) : (
              <Empty
                title="No process died in this range"
                command={commandText("frametap", "crashes", scope.service, "--since", "7d")}
              >
                Choose a longer range, or run:
              </Empty>
            )}
          </>
        )}
      </Answer>
    </Page>
  );
}
