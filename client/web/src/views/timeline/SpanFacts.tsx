import type { Function } from "#proto/function";
import { SpanMark } from "#proto/timeline";
import { FunctionLink, SnapshotLink } from "#src/components/Link.tsx";
import { countText, durationText } from "#src/text/format.ts";

import type { Span } from "./lanes.ts";

const MARKS: [SpanMark, string][] = [
  [SpanMark.START_UNSEEN, "began out of sight"],
  [SpanMark.RESUMED, "resumed"],
  [SpanMark.SUSPENDED, "was suspended"],
  [SpanMark.RAISED, "raised"],
  [SpanMark.END_UNSEEN, "ended out of sight"],
];

export function SpanFacts({
  span: { lane, index },
  functions,
}: {
  span: Span;
  functions: Function[];
}) {
  const row = lane.row!;
  const [count, snapshotId] = [row.counts[index]!, row.snapshotIds[index]];
  const marks = MARKS.filter(([mark]) => row.marks[index]! & mark).map(([, text]) => text);
  return (
    <>
      {count > 1 && <b>{countText(count)} short calls, the longest of them</b>}
      <FunctionLink name={functions[row.functions[index]!]?.name} />
      <div>
        {durationText(row.durationsNs[index]!)}{" "}
        <span className="dim">at {durationText(row.startsNs[index]!, 6)}</span>
      </div>
      {marks.length > 0 && (
        <div className="dim">
          {count > 1 ? "Some" : "It"} {marks.join(", ")}
        </div>
      )}
      {snapshotId && <SnapshotLink id={snapshotId} />}
    </>
  );
}
