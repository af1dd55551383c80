import type { SnapshotView } from "#proto/snapshot_view";
import { DataTable, type Column } from "#src/components/DataTable.tsx";
import { hasDuration } from "#src/text/endings.ts";
import { durationText, timeText } from "#src/text/format.ts";
import { ValueText } from "#src/values/ValueText.tsx";

import { OutcomeTag } from "./SnapshotBody.tsx";

const PREVIEWED = 8;

function Preview({ snapshot }: { snapshot: SnapshotView }) {
  return snapshot.locals?.values.slice(0, PREVIEWED).map((value) => (
    <span key={value.path} className="code preview">
      <span className="dim">{value.path}=</span>
      <ValueText value={value} />{" "}
    </span>
  ));
}

interface Props {
  snapshots: SnapshotView[];
  /** The columns that come first, by which a snapshot is opened or chosen. */
  leading: Column<SnapshotView>[];
  currentId?: string;
}

export function SnapshotTable({ snapshots, leading, currentId }: Props) {
  return (
    <DataTable
      label="Snapshots"
      rows={snapshots}
      keyOf={({ id }) => id}
      isCurrent={({ id }) => id === currentId}
      columns={[
        ...leading,
        { title: "Time", cell: ({ startUnixNs }) => timeText(startUnixNs) },
        {
          title: "Function",
          cell: ({ frame }) => <span className="code">{frame?.function?.name}</span>,
        },
        { title: "Outcome", cell: (snapshot) => <OutcomeTag snapshot={snapshot} /> },
        {
          title: "Duration",
          kind: "number",
          cell: (snapshot) => (hasDuration(snapshot) ? durationText(snapshot.durationNs) : "–"),
        },
        { title: "Values", kind: "wide", cell: (snapshot) => <Preview snapshot={snapshot} /> },
      ]}
    />
  );
}
