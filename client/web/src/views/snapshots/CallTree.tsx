import type { TraceView } from "#proto/snapshot_view";
import { DataTable } from "#src/components/DataTable.tsx";
import { Bar, Panel, Tag } from "#src/components/layout.tsx";
import { FunctionLink } from "#src/components/Link.tsx";
import { Note } from "#src/components/states.tsx";
import { counted, countText, durationText, shareOf } from "#src/text/format.ts";

export function CallTree({
  trace: { rows, functions, callsOmitted, cutShort },
}: {
  trace: TraceView;
}) {
  const total = rows[0]?.totalNs ?? 0n;
  return (
    <Panel title="Calls under it" detail="The bar is self time">
      <DataTable
        label="Call tree"
        rows={rows}
        columns={[
          {
            title: "Function",
            kind: "wide",
            cell: (row) => (
              <span style={{ paddingLeft: Math.min(row.depth, 30) * 12 }}>
                <FunctionLink name={functions[row.function]?.name} />{" "}
                {row.errors > 0 && <Tag tone="bad">{countText(row.errors)} raised</Tag>}
              </span>
            ),
          },
          { title: "", cell: (row) => <Bar share={shareOf(row.selfNs, total)} /> },
          { title: "Self", kind: "number", cell: (row) => durationText(row.selfNs) },
          { title: "Total", kind: "number", cell: (row) => durationText(row.totalNs) },
          rows.some((row) => row.awaitedNs > 0) && {
            title: "Awaited",
            kind: "number",
            cell: (row) => (row.awaitedNs ? durationText(row.awaitedNs) : "–"),
          },
          { title: "Calls", kind: "number", cell: (row) => countText(row.calls) },
        ]}
      />
      {callsOmitted > 0 && (
        <Note>
          {counted(callsOmitted, "call")} past the limit count as their callers' own time.
        </Note>
      )}
      {cutShort && <Note>The tree stops early: its probe went, or ran out of budget.</Note>}
    </Panel>
  );
}
