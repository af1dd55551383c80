import { QueryService } from "#proto/query";
import { GroupKind, type SnapshotGroup } from "#proto/snapshot_query";
import { here, useParameter } from "#src/address/address.ts";
import { useAnswer } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Bar, Panel } from "#src/components/layout.tsx";
import { Link, SnapshotLink } from "#src/components/Link.tsx";
import { Answer } from "#src/components/states.tsx";
import { counted, countText, durationText, shareOf } from "#src/text/format.ts";
import { equalityOf } from "#src/values/branches.ts";
import { ValueText } from "#src/values/ValueText.tsx";

import { NoSnapshots, Paging, SummaryNotes, useListingRequest } from "./listing.tsx";

function GroupValue({ path, group: { kind, value } }: { path: string; group: SnapshotGroup }) {
  const where = useParameter("where");
  if (kind === GroupKind.UNKNOWN) return <i className="dim">cut or redacted</i>;
  if (kind === GroupKind.OTHER) return <i className="dim">all other values</i>;
  const condition = path !== "@duration" && equalityOf(path, value);
  if (!condition) return <ValueText value={value} />;
  const both = where ? `(${where}) and ${condition}` : condition;
  return (
    <Link href={here({ group: "", page: "", where: both })}>
      <ValueText value={value} />
    </Link>
  );
}

export function Groups({ path }: { path: string }) {
  const listing = useListingRequest();
  const answer = useAnswer(QueryService.method.groupSnapshots, (now) => ({
    snapshots: listing(now),
    path,
  }));
  return (
    <Answer of={answer}>
      {({ groups, groupCount, snapshotCount, summary }) => (
        <>
          <SummaryNotes summary={summary} />
          {groups.length === 0 ? (
            <NoSnapshots />
          ) : (
            <Panel
              title="Groups"
              detail={`${counted(snapshotCount, "snapshot")} in ${counted(groupCount, "group")}`}
            >
              <DataTable
                label="Groups"
                rows={groups}
                columns={[
                  {
                    title: path,
                    kind: "wide",
                    cell: (group) => <GroupValue path={path} group={group} />,
                  },
                  { title: "", cell: ({ count }) => <Bar share={shareOf(count, snapshotCount)} /> },
                  { title: "Snapshots", kind: "number", cell: ({ count }) => countText(count) },
                  {
                    title: "Failed",
                    kind: "number",
                    cell: ({ failed }) => (
                      <span className={failed ? "worse" : ""}>{countText(failed)}</span>
                    ),
                  },
                  {
                    title: "Mean duration",
                    kind: "number",
                    cell: ({ meanDurationNs }) =>
                      meanDurationNs ? durationText(meanDurationNs) : "–",
                  },
                  { title: "Latest", cell: ({ exampleId }) => <SnapshotLink id={exampleId} /> },
                ]}
              />
            </Panel>
          )}
          <Paging summary={summary} />
        </>
      )}
    </Answer>
  );
}
