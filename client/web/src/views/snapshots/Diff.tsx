import { QueryService } from "#proto/query";
import { SnapshotPart, type Mismatch } from "#proto/snapshot_query";
import type { SnapshotView } from "#proto/snapshot_view";
import { useParameter } from "#src/address/address.ts";
import { useAnswer } from "#src/api/answers.ts";
import { DataTable } from "#src/components/DataTable.tsx";
import { Page, Panel, Tag } from "#src/components/layout.tsx";
import { SnapshotLink } from "#src/components/Link.tsx";
import { Answer } from "#src/components/states.tsx";
import { counted, enumWord } from "#src/text/format.ts";
import { ValueText } from "#src/values/ValueText.tsx";
import { ValueTree } from "#src/values/ValueTree.tsx";

import { peersOf, SnapshotFacts } from "./SnapshotBody.tsx";

function Side({
  title,
  snapshot,
  mismatches,
}: {
  title: string;
  snapshot?: SnapshotView;
  mismatches: Mismatch[];
}) {
  if (!snapshot) return null;
  const certain = mismatches.filter(
    ({ part, undecided }) => part === SnapshotPart.LOCALS && !undecided,
  );
  return (
    <Panel title={title} detail={<SnapshotLink id={snapshot.id} />}>
      <div className="inset">
        <SnapshotFacts snapshot={snapshot} />
      </div>
      <ValueTree
        list={snapshot.locals}
        peers={peersOf(snapshot)}
        marked={new Set(certain.map(({ path }) => path))}
      />
    </Panel>
  );
}

function Mismatches({ mismatches }: { mismatches: Mismatch[] }) {
  const detail =
    mismatches.length > 0 ? counted(mismatches.length, "path") : "None: all values are alike";
  return (
    <Panel title="Mismatches" detail={detail}>
      {mismatches.length > 0 && (
        <div className="scrolls">
          <DataTable
            label="Mismatches"
            rows={mismatches}
            columns={[
              {
                title: "In",
                cell: ({ part }) => <span className="dim">{enumWord(SnapshotPart[part])}</span>,
              },
              {
                title: "Path",
                kind: "wide",
                cell: ({ path, undecided }) => (
                  <span className="code" title={path}>
                    {path} {undecided && <Tag tone="warn">hidden, may differ</Tag>}
                  </span>
                ),
              },
              { title: "Left", kind: "wide", cell: ({ left }) => <ValueText value={left} /> },
              { title: "Right", kind: "wide", cell: ({ right }) => <ValueText value={right} /> },
            ]}
          />
        </div>
      )}
    </Panel>
  );
}

export function Diff() {
  const [leftId, rightId] = [useParameter("left"), useParameter("right")];
  const answer = useAnswer(QueryService.method.diffSnapshots, () => ({ leftId, rightId }));
  return (
    <Page title="Two snapshots">
      <Answer of={answer}>
        {({ left, right, mismatches }) => (
          <>
            <Mismatches mismatches={mismatches} />
            <div className="columns">
              <Side title="Left" snapshot={left} mismatches={mismatches} />
              <Side title="Right" snapshot={right} mismatches={mismatches} />
            </div>
          </>
        )}
      </Answer>
    </Page>
  );
}
