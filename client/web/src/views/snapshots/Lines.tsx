import type { Changes, SnapshotView } from "#proto/snapshot_view";
import { DataTable } from "#src/components/DataTable.tsx";
import { Panel } from "#src/components/layout.tsx";
import { Note } from "#src/components/states.tsx";
import { counted, durationText } from "#src/text/format.ts";
import { ValueText } from "#src/values/ValueText.tsx";

export function ChangeList({ changes }: { changes?: Changes }) {
  return (
    <div className="code changes">
      {changes?.values?.values.map((value) => (
        <div key={value.path}>
          {value.path} = <ValueText value={value} />
        </div>
      ))}
      {changes?.removed.map((path) => (
        <div key={path}>del {path}</div>
      ))}
      {changes?.values?.omission && (
        <div className="value cut">More were cut: {changes.values.omission}</div>
      )}
    </div>
  );
}

export function Lines({ snapshot: { lines, linesOmitted, frame } }: { snapshot: SnapshotView }) {
  return (
    <Panel title="Line by line" detail={frame?.function?.file}>
      <DataTable
        label="Lines"
        rows={lines}
        columns={[
          { title: "Line", kind: "number", cell: ({ line }) => line },
          {
            title: "After",
            kind: "number",
            cell: ({ offsetNs }) => <span className="dim">{durationText(offsetNs)}</span>,
          },
          {
            title: "Changed",
            kind: "wide",
            cell: ({ changes }) => <ChangeList changes={changes} />,
          },
        ]}
      />
      {linesOmitted > 0 && <Note>{counted(linesOmitted, "more line")} ran, past the limit.</Note>}
    </Panel>
  );
}
