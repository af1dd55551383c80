import { Trigger } from "#proto/snapshot";
import type { SnapshotView, ValueList } from "#proto/snapshot_view";
import { Panel, Tag, Tags } from "#src/components/layout.tsx";
import { hasDuration, hasFailed, outcomeText } from "#src/text/endings.ts";
import { durationText, labelPairs, processText, timeText } from "#src/text/format.ts";
import { FrameText, Stack } from "#src/values/Stack.tsx";
import { hasValues, ValueTree } from "#src/values/ValueTree.tsx";

import { CallTree } from "./CallTree.tsx";
import { ChangeList, Lines } from "./Lines.tsx";

/** The parameters that list the snapshots like this one. */
export const peersOf = (snapshot: SnapshotView) => ({
  service: snapshot.process?.service,
  target: snapshot.frame?.function?.name,
  errors: snapshot.trigger === Trigger.ERROR ? "1" : "",
});

export function OutcomeTag({ snapshot }: { snapshot: SnapshotView }) {
  return <Tag tone={hasFailed(snapshot) ? "bad" : "plain"}>{outcomeText(snapshot)}</Tag>;
}

export function SnapshotFacts({ snapshot }: { snapshot: SnapshotView }) {
  return (
    <div className="facts">
      <FrameText frame={snapshot.frame} />
      <OutcomeTag snapshot={snapshot} />
      {hasDuration(snapshot) && <b>{durationText(snapshot.durationNs)}</b>}
      <span className="dim">
        {timeText(snapshot.startUnixNs)} · {processText(snapshot.process)} · thread{" "}
        {`${snapshot.threadId}`}
      </span>
      <Tags texts={labelPairs(snapshot.process?.labels)} />
    </div>
  );
}

export function SnapshotBody({ snapshot }: { snapshot: SnapshotView }) {
  const peers = peersOf(snapshot);
  const { exitChanges, callers } = snapshot;
  const values = (title: string, list?: ValueList) =>
    hasValues(list) && (
      <Panel title={title}>
        <ValueTree list={list} peers={peers} />
      </Panel>
    );
  return (
    <div key={snapshot.id} className="stack">
      <SnapshotFacts snapshot={snapshot} />
      {snapshot.trace && <CallTree trace={snapshot.trace} />}
      <div className="columns">
        <Panel
          title={hasDuration(snapshot) ? "On entry" : "Locals"}
          detail="Click a value to filter or group by it"
        >
          <ValueTree list={snapshot.locals} peers={peers} />
        </Panel>
        <div className="stack">
          {(snapshot.lines.length > 0 || snapshot.linesOmitted > 0) && (
            <Lines snapshot={snapshot} />
          )}
          {values("Result", snapshot.result)}
          {(hasValues(exitChanges?.values) || !!exitChanges?.removed.length) && (
            <Panel title="Changed by the end">
              <div className="inset">
                <ChangeList changes={exitChanges} />
              </div>
            </Panel>
          )}
          {values("Request", snapshot.request)}
          {callers.length > 0 && (
            <Panel title="Called from">
              <Stack frames={callers} />
            </Panel>
          )}
          {values("Globals", snapshot.globals)}
        </div>
      </div>
    </div>
  );
}
